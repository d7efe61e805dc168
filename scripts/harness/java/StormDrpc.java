import java.util.Map;
import org.apache.storm.daemon.drpc.DRPC;
import org.apache.storm.daemon.drpc.DRPCThrift;
import org.apache.storm.generated.DistributedRPC;
import org.apache.storm.generated.DistributedRPCInvocations;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.security.auth.ThriftConnectionType;
import org.apache.storm.security.auth.ThriftServer;
import org.apache.storm.utils.Utils;

/** Storm's DRPC server without HTTP, whose classes are in storm-webapp. */
public final class StormDrpc {
    private StormDrpc() {}

    public static void main(String[] args) throws Exception {
        Map<String, Object> conf = Utils.readStormConfig();
        DRPCThrift service = new DRPCThrift(new DRPC(new StormMetricsRegistry(), conf));
        ThriftServer[] servers = {
                new ThriftServer(conf, new DistributedRPC.Processor<>(service), ThriftConnectionType.DRPC),
                new ThriftServer(conf, new DistributedRPCInvocations.Processor<>(service),
                        ThriftConnectionType.DRPC_INVOCATIONS),
        };
        for (ThriftServer server : servers) {
            new Thread(server::serve).start();
        }
        System.out.println("listening on both ports");
    }
}
