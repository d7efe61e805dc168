package e2e;

import e2e.kit.Graph;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.Credentials;
import org.apache.storm.generated.SubmitOptions;
import org.apache.storm.generated.TopologyInitialStatus;
import org.apache.storm.utils.Utils;

/** Usage: SubmitInactive NAME CONF. With submit options, and with more tasks than executors. */
public final class SubmitInactive {
    private SubmitInactive() {}

    public static void main(String[] args) throws Exception {
        Graph graph = new Graph();
        graph.setSpout("source", new Source(1));
        graph.setBolt("wide", new Step(Streams.none(), Step::ack)).setNumTasks(4).shuffleGrouping("source");
        SubmitOptions options = new SubmitOptions(TopologyInitialStatus.INACTIVE);
        options.set_creds(new Credentials(Map.of("first", "submitted-secret")));
        Map<String, Object> conf = Utils.parseJson(args[1]);
        StormSubmitter.submitTopology(args[0], conf, graph.createTopology(), options);
    }
}
