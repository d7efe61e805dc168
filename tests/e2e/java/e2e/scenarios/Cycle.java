package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** A spout at full speed into a loop that doubles each tuple on each of its laps. */
public final class Cycle implements Scenario {
    private static final int ROOTS = 100_000;
    private static final int LAPS = 3;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new CountsAcks());
        graph.setBolt("there", new Step(Streams.of("n", "laps"), Step::relay), 2)
                .shuffleGrouping("source")
                .fieldsGrouping("back", new Fields("n"));
        graph.setBolt("back", new Step(Streams.of("n", "laps").and("out", "n"), Cycle::lap))
                .shuffleGrouping("there");
        graph.setBolt("sink", new Sums()).shuffleGrouping("back", "out");
    }

    private static void lap(Step step, Tuple input) {
        int laps = input.getInteger(1);
        if (laps == LAPS) {
            step.collector.emit("out", input, new Values(input.getValue(0)));
        } else {
            step.collector.emit(input, new Values(input.getValue(0), laps + 1));
            step.collector.emit(input, new Values(input.getValue(0), laps + 1));
        }
        step.ack(input);
    }

    private static final class CountsAcks extends Source {
        private static final long serialVersionUID = 1L;

        private int acked;

        CountsAcks() {
            super(Streams.of("n", "laps"), ROOTS, (source, n) -> source.collector.emit(new Values(n, 0), n));
        }

        @Override
        public void ack(Object id) {
            if (++acked == ROOTS) {
                journal.write("all-acked");
            }
        }
    }

    private static final class Sums extends Step {
        private static final long serialVersionUID = 1L;

        private long sum;

        Sums() {
            super(Streams.none(), Step::ack);
        }

        @Override
        public void execute(Tuple input) {
            sum += input.getInteger(0);
            if (executed + 1 >= ROOTS << LAPS) {
                journal.write("total", "count", executed + 1, "sum", sum);
            }
            super.execute(input);
        }
    }
}
