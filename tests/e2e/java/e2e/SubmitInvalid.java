package e2e;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.NullStruct;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.Utils;

/** Submits topologies that are each wrong in one way, and records the answers. */
public final class SubmitInvalid {
    private static final Journal JOURNAL = new Journal(Utils.readCommandLineOpts());

    private SubmitInvalid() {}

    public static void main(String[] args) throws Exception {
        submit("unknown-component", graph -> graph.setBolt("culprit", new Sink()).shuffleGrouping("nobody"));
        submit("unknown-stream",
                graph -> graph.setBolt("culprit", new Sink()).shuffleGrouping("source", "nowhere"));
        submit("unknown-field",
                graph
                -> graph.setBolt("culprit", new Sink()).fieldsGrouping("source", new Fields("nothing")));
        submit("reserved-component",
                graph -> graph.setBolt("__culprit", new Sink()).shuffleGrouping("source"));
        submit("reserved-stream", graph -> {
            Step step = new Step(Streams.none().and("__hidden", "n"), Step::ack);
            graph.setBolt("culprit", step).shuffleGrouping("source");
        });

        // TopologyBuilder refuses these two itself; other languages' builders may not.
        StormTopology twice = withSource(graph -> {
            graph.setSpout("culprit", idleSpout());
            graph.setBolt("sink", new Sink()).shuffleGrouping("source");
        });
        twice.put_to_bolts("culprit", twice.get_bolts().remove("sink"));
        submit("duplicate-id", twice);

        StormTopology fed = withSource(graph -> graph.setSpout("culprit", idleSpout()));
        fed.get_spouts().get("culprit").get_common().put_to_inputs(
                new GlobalStreamId("source", "default"), Grouping.shuffle(new NullStruct()));
        submit("spout-with-input", fed);
    }

    private static Source idleSpout() {
        return new Source(Streams.of("n"), 0, (source, n) -> {});
    }

    private static StormTopology withSource(Consumer<Graph> rest) {
        Graph graph = new Graph();
        graph.setSpout("source", idleSpout());
        rest.accept(graph);
        return graph.createTopology();
    }

    private static void submit(String name, Consumer<Graph> mistake) throws Exception {
        submit(name, withSource(mistake));
    }

    private static void submit(String name, StormTopology topology) throws Exception {
        try {
            StormSubmitter.submitTopology(name, Map.of(), topology);
        } catch (RuntimeException wrapper) {
            if (!(wrapper.getCause() instanceof InvalidTopologyException)) {
                throw wrapper;
            }
            InvalidTopologyException refusal = (InvalidTopologyException) wrapper.getCause();
            JOURNAL.write("refused", "name", name, "message", refusal.get_msg());
        }
    }
}
