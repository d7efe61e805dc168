package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.List;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** One tuple is never acked. Another is kept alive by resetTimeout until the test releases it. */
public final class Timeouts implements Scenario {
    private static final List<String> ROOTS = List.of("renewed", "dropped");

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(Streams.of("root"), ROOTS.size(), (source, n) -> {
            source.journal.write("emitted", "id", ROOTS.get(n), "nanos", System.nanoTime());
            source.collector.emit(new Values(ROOTS.get(n)), ROOTS.get(n));
        }));
        graph.setBolt("keeper", new Step(Streams.none(), Timeouts::keep)).shuffleGrouping("source");
    }

    private static void keep(Step step, Tuple input) {
        if (input.getString(0).equals("dropped")) {
            return;
        }
        Step.inBackground(() -> {
            while (!step.journal.isRaised("release")) {
                step.collector.resetTimeout(input);
                step.journal.write("renewal", "nanos", System.nanoTime());
                Utils.sleep(200);
            }
            step.ack(input);
        });
    }
}
