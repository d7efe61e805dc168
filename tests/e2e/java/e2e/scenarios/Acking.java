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
import org.apache.storm.utils.Utils;

/** Tuple trees of several shapes. Each root's value names what is done to it. */
public final class Acking implements Scenario {
    private static final List<String> ROOTS =
            List.of("held-leaf", "ack", "fail", "leaf-ack", "leaf-fail", "one-of-many-fails",
                    "unanchored-leaf-fail", "join-ack-1", "join-ack-2", "join-fail-1", "join-fail-2");
    private static final int MAX_PENDING = 7;

    @Override
    public void build(Graph graph) {
        graph.setSpout("trees", new Source(Streams.of("root"), ROOTS.size(), Acking::emitRoot));
        graph.setBolt("branch", new Step(Streams.of("fate"), Acking::branch)).shuffleGrouping("trees");
        graph.setBolt("leaf", new Step(Streams.none(), Acking::meetFate)).shuffleGrouping("branch");

        graph.setSpout("diamond", new Source(1));
        graph.setBolt("sides", new Step(Streams.of("n"), Step::relay), 2).allGrouping("diamond");
        graph.setBolt("tip", new Step(Streams.of("fate"), (step, input) -> join(step, input, "ack")))
                .shuffleGrouping("sides");
        graph.setBolt("tip-leaf", new Sink()).shuffleGrouping("tip");

        graph.setSpout("limited", new CountsPending()).setMaxSpoutPending(MAX_PENDING);
        graph.setBolt("hoarder", new Step(Streams.none(), Acking::ackWhenFull)).shuffleGrouping("limited");
    }

    private static void emitRoot(Source source, int n) {
        source.collector.emit(new Values("fail")); // without a message id, so the spout must hear nothing
        source.collector.emit(new Values(ROOTS.get(n)), ROOTS.get(n));
    }

    private static void branch(Step step, Tuple input) {
        String root = input.getString(0);
        switch (root) {
            case "ack":
                break;
            case "fail":
                step.collector.fail(input);
                return;
            case "held-leaf":
                step.collector.emit(input, new Values("hold"));
                break;
            case "leaf-ack":
                step.collector.emit(input, new Values("ack"));
                break;
            case "leaf-fail":
                step.collector.emit(input, new Values("fail"));
                break;
            case "one-of-many-fails":
                for (int n = 0; n < 100; n++) {
                    step.collector.emit(input, new Values(n == 50 ? "fail" : "ack"));
                }
                break;
            case "unanchored-leaf-fail":
                step.collector.emit(new Values("fail"));
                break;
            default:
                join(step, input, root.split("-")[1]);
                return;
        }
        step.ack(input);
    }

    private static void join(Step step, Tuple input, String fate) {
        step.held.add(input);
        if (step.held.size() == 2) {
            step.collector.emit(step.held, new Values(fate));
            step.held.forEach(step::ack);
            step.held.clear();
        }
    }

    private static void meetFate(Step step, Tuple input) {
        if (input.getString(0).equals("ack")) {
            step.ack(input);
        } else if (input.getString(0).equals("fail")) {
            step.collector.fail(input);
        } else {
            Step.inBackground(() -> {
                step.journal.await("release");
                step.ack(input);
            });
        }
    }

    private static void ackWhenFull(Step step, Tuple input) {
        step.held.add(input);
        if (step.held.size() == MAX_PENDING) {
            Utils.sleep(50); // time for a spout that ignores its limit to show it
            step.held.forEach(step::ack);
            step.held.clear();
        }
    }

    private static final class CountsPending extends Source {
        private static final long serialVersionUID = 1L;

        private int acked;

        CountsPending() {
            super(Streams.of("n"), 10 * MAX_PENDING, (source, n) -> {
                source.journal.write("pending", "count", n + 1 - ((CountsPending) source).acked);
                source.collector.emit(new Values(n), n);
            });
        }

        @Override
        public void ack(Object id) {
            acked++;
            super.ack(id);
        }
    }
}
