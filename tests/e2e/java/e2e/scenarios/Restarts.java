package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.ArrayList;
import java.util.List;
import org.apache.storm.tuple.Tuple;

/** Each worker passes five tuples through a child and a Java bolt, which fails when the test says so. */
public final class Restarts implements Scenario {
    private static final List<byte[]> HOARD = new ArrayList<>();

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(5));
        graph.setBolt("child", Graph.python("probe_bolt.py"), Streams.of("n"), 1).shuffleGrouping("source");
        graph.setBolt("thrower", new Step(Streams.none(), Restarts::throwOnRequest))
                .shuffleGrouping("child")
                .addConfiguration("topology.tick.tuple.freq.secs", 1);
    }

    private static void throwOnRequest(Step step, Tuple input) {
        step.journal.write("turn");
        if (step.journal.isRaised("throw-" + ProcessHandle.current().pid())) {
            throw new IllegalStateException("asked to throw");
        }
        while (step.journal.isRaised("hoard-" + ProcessHandle.current().pid())) {
            HOARD.add(new byte[1 << 18]);
        }
        step.ack(input);
    }
}
