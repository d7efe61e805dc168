package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Pane;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.topology.base.BaseWindowedBolt.Duration;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/** A window's timer thread emits far more than its stalled sink has room for, all of it widely anchored. */
public final class WindowFlood implements Scenario {
    private static final int ANCHORS = 320;
    private static final int FLOOD = 60_000;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(ANCHORS + 1));
        graph.setBolt("window", new Flooder().withWindow(Count.of(ANCHORS), Duration.of(100)))
                .shuffleGrouping("source");
        graph.setBolt("sink", new Step(Streams.none(), WindowFlood::receive)).shuffleGrouping("window");
    }

    private static void flood(Pane pane, TupleWindow window) {
        if (!Pane.firstValues(window.getNew()).contains(ANCHORS)) {
            return;
        }
        pane.journal.write("flooding", "thread", Thread.currentThread().getName());
        for (int n = 1; n <= FLOOD; n++) {
            pane.collector.emit(new Values(n));
            if (n % 1000 == 0) {
                pane.journal.write("emitted", "count", n);
            }
        }
    }

    private static void receive(Step step, Tuple input) {
        if (step.executed == 1) {
            step.journal.await("drain");
        }
        if (input.getInteger(0) != step.executed || step.executed == FLOOD) {
            step.journal.write("last", "n", input.getInteger(0), "executed", step.executed);
        }
        step.ack(input);
    }

    private static final class Flooder extends Pane {
        private static final long serialVersionUID = 1L;

        Flooder() {
            super(Streams.of("n"), WindowFlood::flood);
        }

        @Override
        public void cleanup() {
            try {
                journal.write("cleanup", "status", Files.readString(Path.of("/proc/self/status")));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }
}
