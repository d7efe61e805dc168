package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Pane;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.List;
import org.apache.storm.bolt.JoinBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.topology.base.BaseWindowedBolt.Duration;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** Most cases are a spout NAME, a window NAME-window and a sink NAME-sink. */
public final class Windows implements Scenario {
    private static final int TIMED = 40;
    private static final int STAMPED = 30;
    private static final int CROWD = 10_000;

    @Override
    public void build(Graph graph) {
        graph.setSpout("sliding", new Source(12));
        addWindow(graph, "sliding", new Pane().withWindow(Count.of(5), Count.of(2)));
        graph.setSpout("tumbling", new Source(14));
        addWindow(graph, "tumbling", new Pane().withTumblingWindow(Count.of(4)));
        graph.setSpout("limited", new Source(100)).setMaxSpoutPending(15);
        addWindow(graph, "limited", new Pane().withWindow(Count.of(10), Count.of(5)));

        graph.setSpout("timed", new Source(Streams.of("n"), TIMED, Windows::emitAtLeisure));
        addWindow(graph, "timed", new Pane().withWindow(Duration.of(300), Duration.of(100)));

        graph.setSpout("stamped", new Source(Streams.of("n", "time"), STAMPED + 1, Windows::emitStamped));
        addWindow(graph, "stamped", byEventTime(20, 10).withLateTupleStream("late"));
        graph.setBolt("late-sink", new Step(Streams.none(), Windows::receiveLate), 2)
                .allGrouping("stamped-window", "late");
        graph.setSpout(
                "stamped-tumbling", new Source(Streams.of("n", "time"), STAMPED, Windows::emitStamped));
        addWindow(graph, "stamped-tumbling", byEventTime(10, 10));

        addFailure(graph);
        addJoins(graph);
        addCrowd(graph);
    }

    private static void addWindow(Graph graph, String name, BaseWindowedBolt window) {
        graph.setBolt(name + "-window", window).shuffleGrouping(name);
        graph.setBolt(name + "-sink", new Sink()).shuffleGrouping(name + "-window");
    }

    /** Storm's first timed window drops tuples if it comes late, so it gets only untracked probes. */
    private static void emitAtLeisure(Source source, int n) {
        while (!source.journal.isRaised("timer-runs")) {
            source.collector.emit(new Values(-1));
            Utils.sleep(50);
        }
        source.collector.emit(new Values(n), n);
        Utils.sleep(10);
    }

    private static BaseWindowedBolt byEventTime(int length, int slide) {
        return new Pane()
                .withWindow(Duration.of(length), Duration.of(slide))
                .withTimestampField("time")
                .withLag(Duration.of(5))
                .withWatermarkInterval(Duration.of(100));
    }

    /** Out of order, but within the lag, until the last. */
    private static void emitStamped(Source source, int n) {
        if (n == STAMPED) {
            Step.inBackground(() -> {
                source.journal.await("late");
                source.collector.emit(new Values(n, -1L));
            });
        } else {
            source.collector.emit(new Values(n, 1001L + 3 * (n ^ 1)), n);
        }
    }

    private static void receiveLate(Step step, Tuple input) {
        Tuple late = (Tuple) input.getValueByField("late_tuple");
        step.journal.write("late", "source", late.getSourceComponent(), "source_task", late.getSourceTask(),
                "stream", late.getSourceStreamId(), "n", late.getIntegerByField("n"), "values",
                late.getValues());
        step.ack(input);
    }

    private static void addFailure(Graph graph) {
        graph.setSpout("refused", new Source(14));
        graph.setBolt("refused-window", new Pane().withWindow(Count.of(4), Count.of(2)))
                .shuffleGrouping("refused");
        Step refuser = new Step(Streams.none(), (step, input) -> {
            if (input.getValueByField("all").equals(List.of(4, 5, 6, 7))) {
                step.collector.fail(input);
            } else {
                step.ack(input);
            }
        });
        graph.setBolt("refuser", refuser).shuffleGrouping("refused-window");
    }

    private static void addJoins(Graph graph) {
        graph.setSpout("orders", new Source(Streams.of("order", "buyer"), 6, (source, n) -> {
            source.collector.emit(new Values(n, n % 4), n);
        }));
        graph.setSpout("people", new Source(Streams.of("person", "name"), 3, (source, n) -> {
            source.collector.emit(new Values(2 * n, "name-" + 2 * n), n);
        }));
        addJoin(graph, "inner", new JoinBolt("orders", "buyer").join("people", "person", "orders"));
        addJoin(graph, "left", new JoinBolt("orders", "buyer").leftJoin("people", "person", "orders"));
    }

    private static void addJoin(Graph graph, String name, JoinBolt join) {
        graph.setBolt(name, join.select("order,name").withTumblingWindow(Count.of(9)))
                .shuffleGrouping("orders")
                .shuffleGrouping("people");
        graph.setBolt(name + "-sink", new Sink()).shuffleGrouping(name);
    }

    /** Two tasks' trees, in four overlapping windows whose results are joined into one tuple. */
    private static void addCrowd(Graph graph) {
        graph.setSpout("crowd", new Tally(), 2);
        Pane sizer = new Pane(Streams.of("size"),
                (pane, window) -> { pane.collector.emit(new Values(window.get().size())); });
        graph.setBolt("crowd-window", sizer.withWindow(Count.of(CROWD), Count.of(CROWD / 2)))
                .shuffleGrouping("crowd");
        graph.setBolt("crowd-joiner", new Step(Streams.of("sizes"), Windows::joinFour))
                .shuffleGrouping("crowd-window");
        graph.setBolt("crowd-child", Graph.python("acking_bolt.py"), Streams.none(), 1)
                .shuffleGrouping("crowd-joiner");
        graph.setBolt("crowd-keeper", new Step(Streams.none(), Windows::keep), 2).allGrouping("crowd-joiner");
    }

    private static void joinFour(Step step, Tuple input) {
        step.held.add(input);
        if (step.held.size() == 4) {
            step.collector.emit(step.held, new Values(Pane.firstValues(step.held)));
            step.held.forEach(step::ack);
        }
    }

    private static void keep(Step step, Tuple input) {
        step.journal.write(
                "kept", "sizes", input.getValue(0), "trees", input.getMessageId().getAnchors().size());
        step.journal.await("release");
        step.ack(input);
    }

    /** Records its first ack, and then one in a hundred. */
    private static final class Tally extends Source {
        private static final long serialVersionUID = 1L;

        private int acks;

        Tally() {
            super(CROWD);
        }

        @Override
        public void ack(Object id) {
            if (++acks == 1 || acks % 100 == 0) {
                journal.write("acks", "count", acks);
            }
        }
    }
}
