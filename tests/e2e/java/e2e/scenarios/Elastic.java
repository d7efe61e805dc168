package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.HashMap;
import java.util.HashSet;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;
import org.apache.storm.utils.Utils;

/**
 * Numbers each key's tuples twice, at the spout and in a bolt that waits 1 ms for each. The spout emits while
 * the flag "go" is raised.
 */
public final class Elastic implements Scenario {
    private static final int KEYS = 500;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Numberer());
        graph.setBolt("count", new Counter()).setNumTasks(4).fieldsGrouping("source", new Fields("key"));
        graph.setBolt("check", new Checker(), 1).setNumTasks(2).fieldsGrouping("count", new Fields("key"));
    }

    private static final class Numberer extends Source {
        private static final long serialVersionUID = 1L;
        private long emitted;
        private long acked;

        Numberer() {
            super(Streams.of("key", "number"), 0, null);
        }

        @Override
        public void nextTuple() {
            if (journal.isRaised("go")) {
                collector.emit(new Values(emitted % KEYS, emitted / KEYS + 1), emitted++);
            } else if (acked == emitted && journal.lower("report")) {
                journal.write("drained", "count", acked);
            }
        }

        @Override
        public void ack(Object id) {
            acked++;
        }
    }

    /** Its state is plain fields, as in any bolt that expects one thread. */
    private static final class Counter extends Step {
        private static final long serialVersionUID = 1L;
        private final HashMap<Long, Long> counts = new HashMap<>();
        private final AtomicBoolean isInside = new AtomicBoolean();
        private boolean hasTicked;

        Counter() {
            super(Streams.of("key", "number", "count", "thread"), null);
        }

        @Override
        public void execute(Tuple input) {
            if (isInside.getAndSet(true)) {
                journal.write("fault", "what", "two threads at once");
            }
            if (!TupleUtils.isTick(input)) {
                Utils.sleep(1);
                long count = counts.merge(input.getLong(0), 1L, Long::sum);
                collector.emit(input,
                        new Values(
                                input.getLong(0), input.getLong(1), count, Thread.currentThread().getName()));
                collector.ack(input);
            } else if (!hasTicked) {
                hasTicked = true;
                journal.write("tick");
            }
            isInside.set(false);
        }

        @Override
        public void cleanup() {
            journal.write("cleanup", "count", counts.values().stream().mapToLong(Long::longValue).sum());
        }
    }

    private static final class Checker extends Step {
        private static final long serialVersionUID = 1L;
        private final HashMap<Long, Long> counts = new HashMap<>();
        private final HashSet<String> threads = new HashSet<>();

        Checker() {
            super(Streams.none(), null);
        }

        @Override
        public void execute(Tuple input) {
            if (TupleUtils.isTick(input)) {
                return;
            }
            long count = counts.merge(input.getLong(0), 1L, Long::sum);
            if (input.getLong(1) != count || input.getLong(2) != count) {
                journal.write("fault", "what", input.getValues() + " came as number " + count);
            }
            if (threads.add(input.getString(3))) {
                journal.write("thread", "name", input.getString(3));
            }
            collector.ack(input);
        }
    }
}
