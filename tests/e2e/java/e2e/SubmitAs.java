package e2e;

import e2e.kit.Source;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;

/** Usage: SubmitAs VERSION. Labels a topology as the client of that release of Storm would. */
public final class SubmitAs {
    private SubmitAs() {}

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("source", new Source(0));
        StormTopology topology = builder.createTopology();
        topology.set_storm_version(args[0]);
        StormSubmitter.submitTopology("labelled", new Config(), topology);
    }
}
