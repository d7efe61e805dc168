package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Arrays;
import org.apache.storm.tuple.Values;

/** The bolt fails everything and anchors to null. Neither must matter when nothing is tracked. */
public final class ZeroAckers implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(Streams.of("n"), 20, (source, n) -> {
                 source.collector.emit(new Values(n), n);
                 source.journal.write("emitted", "id", n);
             })).setMaxSpoutPending(1);
        graph.setBolt("refuser", new Step(Streams.of("n"), (step, input) -> {
                 step.collector.emit(Arrays.asList(input, null), input.getValues());
                 step.collector.fail(input);
             })).shuffleGrouping("source");
        graph.setBolt("sink", new Sink()).shuffleGrouping("refuser");
    }
}
