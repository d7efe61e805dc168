package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.List;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** A pipeline for each thing that a child can get wrong. A bolt's name tells faulty_bolt.py what to do. */
public final class ChildFaults implements Scenario {
    private static final int COUNT = 4;
    private static final List<String> DEATHS = List.of("crasher", "quitter", "hanger");
    private static final List<String> MISTAKES =
            List.of("bystander", "printer", "double-acker", "bad-anchor", "too-few", "too-many");

    @Override
    public void build(Graph graph) {
        DEATHS.forEach(fault -> addPipeline(graph, fault, new Replays()));
        MISTAKES.forEach(fault -> addPipeline(graph, fault, new Source(COUNT)));
        addPipeline(graph, "flooder", bulky(COUNT, 100_000));
        addPipeline(graph, "backlogged", bulky(200, 16_000));
        addPipeline(graph, "crash-looper", new Source(0));

        graph.setSpout("dying-spout", Graph.python("dying_spout.py"), Streams.of("life"));
        graph.setBolt("straddler", new Step(Streams.none(), ChildFaults::ackInPairs))
                .shuffleGrouping("dying-spout");
    }

    private static void addPipeline(Graph graph, String fault, Source source) {
        graph.setSpout(fault + "-source", source);
        graph.setBolt(fault, Graph.python("faulty_bolt.py"), Streams.of("n", "square"), 1)
                .shuffleGrouping(fault + "-source");
        graph.setBolt(fault + "-sink", new Sink()).shuffleGrouping(fault);
    }

    private static Source bulky(int count, int size) {
        return new Source(Streams.of("n", "padding"), count,
                (source, n) -> source.collector.emit(new Values(n, "x".repeat(size)), n));
    }

    /** Holds the first child's tuple until its successor has emitted too, then acks both in order. */
    private static void ackInPairs(Step step, Tuple input) {
        step.held.add(input);
        if (step.held.size() == 2) {
            step.held.forEach(step::ack);
        }
    }

    private static final class Replays extends Source {
        private static final long serialVersionUID = 1L;

        Replays() {
            super(COUNT);
        }

        @Override
        public void fail(Object id) {
            super.fail(id);
            collector.emit(new Values(id), id);
        }
    }
}
