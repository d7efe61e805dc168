package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** Endless spouts of 1 KB tuples, behind bolts that take a millisecond for each. */
public final class SlowBolts implements Scenario {
    private static final int PROGRESS_INTERVAL = 500;

    @Override
    public void build(Graph graph) {
        graph.setSpout("to-java", flood());
        graph.setBolt("relay", new Step(Streams.of("text"), Step::relay)).shuffleGrouping("to-java");
        graph.setBolt("java", new Step(Streams.none(), SlowBolts::dawdle)).shuffleGrouping("relay");

        graph.setSpout("to-child", flood());
        graph.setBolt("child", Graph.python("slow_bolt.py"), Streams.none(), 1).shuffleGrouping("to-child");
    }

    private static Source flood() {
        return new Source(Streams.of("text"), Integer.MAX_VALUE, (source, n) -> {
            source.collector.emit(new Values("x".repeat(1024)), n % 2 == 0 ? n : null);
            if (n % PROGRESS_INTERVAL == 0) {
                source.journal.write("progress", "count", n);
            }
        });
    }

    private static void dawdle(Step step, Tuple input) {
        Utils.sleep(1);
        step.ack(input);
        if (step.executed % PROGRESS_INTERVAL == 0) {
            step.journal.write("progress", "count", step.executed);
        }
    }
}
