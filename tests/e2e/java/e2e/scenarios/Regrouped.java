package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.Utils;

/**
 * Components with more tasks than executors, under a steady stream of tuples that are numbered within each
 * key. The test makes `count` elastic. Beside them are a spout whose tuples never end, and a bolt that holds
 * them.
 */
public final class Regrouped implements Scenario {
    private static final int KEYS = 50;
    private static final int REPORT_EVERY = 200;
    /**
     * By task and by key. These stand for a queue's stored offsets and a database, which outlast instances.
     */
    private static final Map<Integer, Long> OFFSETS = new ConcurrentHashMap<>();
    private static final Map<Object, Long> RELAYED = new ConcurrentHashMap<>();
    private static final AtomicInteger INSTANCES = new AtomicInteger();

    @Override
    public void build(Graph graph) {
        Fields key = new Fields("key");
        graph.setSpout("source", new Numbers(), 2).setNumTasks(4).setMaxSpoutPending(20);
        graph.setBolt("count", new Count(), 2).fieldsGrouping("source", key);
        graph.setBolt("relay", new Relay(), 2).setNumTasks(8).fieldsGrouping("count", key);
        graph.setBolt("child", Graph.python("acking_bolt.py"), Streams.none(), 2)
                .setNumTasks(4)
                .fieldsGrouping("relay", key);

        graph.setSpout("hopeful", new Hopeful()).setNumTasks(2);
        graph.setBolt("hoarder", new Hoarder()).setNumTasks(2).shuffleGrouping("hopeful");
    }

    private static final class Numbers extends Source {
        private static final long serialVersionUID = 1L;

        private long next;
        private long acked;
        private long lastAck;
        private long longestPause;

        Numbers() {
            super(Streams.of("key", "n"), 0, null);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            next = OFFSETS.getOrDefault(context.getThisTaskId(), 0L);
            acked = next;
        }

        @Override
        public void nextTuple() {
            if (!journal.isRaised("stop")) {
                collector.emit(new Values(context.getThisTaskId() + "/" + next % KEYS, next / KEYS), next++);
                Utils.sleep(1);
            } else if (acked == next && lastAck != 0) {
                journal.write("done", "acked", acked);
                lastAck = 0;
            }
        }

        @Override
        public void ack(Object id) {
            long now = System.nanoTime();
            longestPause = lastAck != 0 ? Math.max(longestPause, now - lastAck) : 0;
            lastAck = now;
            if (++acked % REPORT_EVERY == 0) {
                journal.write("progress", "pause_ms", longestPause / 1e6);
                longestPause = 0;
            }
        }

        @Override
        public void deactivate() {
            journal.write("deactivate");
        }

        @Override
        public void close() {
            OFFSETS.put(context.getThisTaskId(), next);
            journal.write("close", "pending", next - acked);
        }
    }

    /** Its counts are in the instance, so a new one would find every tuple out of order. */
    private static final class Count extends Step {
        private static final long serialVersionUID = 1L;

        private final HashMap<Object, Long> counts = new HashMap<>();

        Count() {
            super(Streams.of("key", "n"), null);
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            journal.write("prepare", "tasks", context.getComponentTasks("count").size());
        }

        @Override
        public void execute(Tuple input) {
            expectNext(this, counts, input);
        }
    }

    private static void expectNext(Step step, Map<Object, Long> counts, Tuple input) {
        long expected = counts.merge(input.getValue(0), 1L, Long::sum) - 1;
        if (input.getLong(1) != expected) {
            step.journal.write("disorder", "values", input.getValues(), "expected", expected);
        }
        step.relay(input);
    }

    /** It registers all that a second instance could clash with. */
    private static final class Relay extends Step {
        private static final long serialVersionUID = 1L;

        private transient Thread thread;

        Relay() {
            super(Streams.of("key", "n"), null);
        }

        @Override
        @SuppressWarnings("deprecation")
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            thread = Thread.currentThread();
            if (context.getExecutorData("id") == null) {
                context.setExecutorData("id", UUID.randomUUID().toString());
            }
            int instance = INSTANCES.incrementAndGet();
            context.registerGauge("gauge", () -> instance);
            context.registerGauge("only-in-" + instance, () -> instance);
            context.registerCounter("counter");
            context.registerMetric("metric", (IMetric) () -> instance, 1);
            context.addTaskHook(new BaseTaskHook() {
                @Override
                public void cleanup() {
                    journal.write("hook cleanup");
                }
            });
            journal.write("prepare", "executed", executed, "thread", thread.getName(), "executor",
                    context.getExecutorData("id"));
        }

        @Override
        public void execute(Tuple input) {
            executed++;
            checkThread();
            expectNext(this, RELAYED, input);
        }

        @Override
        public void cleanup() {
            checkThread();
            journal.write("cleanup");
        }

        private void checkThread() {
            if (Thread.currentThread() != thread) {
                journal.write("disorder", "thread", Thread.currentThread().getName());
            }
        }
    }

    /** Each instance emits one tuple, whose id is its own. */
    private static final class Hopeful extends Source {
        private static final long serialVersionUID = 1L;

        private String id;
        private int left;

        Hopeful() {
            super(Streams.of("id"), 0, null);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            id = UUID.randomUUID().toString();
            left = ObjectReader.getInt(conf.get("hopes"), 1);
        }

        @Override
        public void nextTuple() {
            if (left > 0) {
                left--;
                collector.emit(new Values(id), id);
                Utils.sleep(1);
            }
        }

        @Override
        public void fail(Object failed) {
            journal.write("fail", "is_own", failed.equals(id));
        }

        @Override
        public void close() {
            journal.write("close");
        }
    }

    /** It never acks, and never ends its thread. */
    private static final class Hoarder extends Step {
        private static final long serialVersionUID = 1L;

        Hoarder() {
            super(Streams.of("n"), (step, input) -> step.journal.write("received"));
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            inBackground(() -> {
                while (true) {
                    collector.emit(new Values(0));
                    Utils.sleep(50);
                }
            });
        }
    }
}
