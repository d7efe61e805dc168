package e2e;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;

/** Usage: Submit NAME SCENARIO. Every setting comes from the command line's -c options. */
public final class Submit {
    private Submit() {}

    public static void main(String[] args) throws Exception {
        Scenario scenario =
                (Scenario) Class.forName("e2e.scenarios." + args[1]).getConstructor().newInstance();
        Graph graph = new Graph();
        scenario.build(graph);
        StormSubmitter.submitTopology(args[0], new Config(), graph.createTopology());
    }
}
