package e2e;

import e2e.kit.Graph;
import e2e.scenarios.Restarts;
import java.util.Map;
import org.apache.storm.StormSubmitter;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Usage: SubmitAgain NAME. Skips StormSubmitter's own check of the name, as the loser of a race would. */
public final class SubmitAgain {
    private SubmitAgain() {}

    public static void main(String[] args) throws Exception {
        Graph graph = new Graph();
        new Restarts().build(graph);
        Map<String, Object> conf = Utils.readStormConfig();
        String jar = StormSubmitter.submitJar(conf, System.getProperty("storm.jar"));
        try (NimbusClient nimbus = NimbusClient.Builder.withConf(conf).build()) {
            nimbus.getClient().submitTopology(args[0], jar, "{}", graph.createTopology());
        }
    }
}
