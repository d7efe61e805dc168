package e2e;

import java.util.Map;
import org.apache.storm.generated.DRPCExecutionException;
import org.apache.storm.utils.DRPCClient;

/** Usage: DrpcCalls FUNCTION [ARGUMENTS]... Prints how each call ended, on one connection. */
public final class DrpcCalls {
    private DrpcCalls() {}

    public static void main(String[] args) throws Exception {
        try (DRPCClient client = DRPCClient.getConfiguredClient(Map.of())) {
            for (int i = 1; i < args.length; i++) {
                try {
                    System.out.println("outcome: " + client.execute(args[0], args[i]));
                } catch (DRPCExecutionException e) {
                    System.out.println("outcome: " + e.get_type() + " " + e.get_msg());
                }
            }
        }
    }
}
