package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.TreeSet;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * An endless run of ids from a replaying spout to a sink that records them. Even ids go through a relay, and
 * odd ones go straight to the sink. Each bolt keeps its latest inputs in memory, so that there are always
 * some for a fault to destroy.
 */
public final class Ledger implements Scenario {
    private static final int HELD = 10;
    private static final long INTERVAL_NANOS = 4_000_000;
    private static final long PID = ProcessHandle.current().pid();

    @Override
    public void build(Graph graph) {
        graph.setSpout("spout", new Log());
        graph.setBolt("relay", new Holder(Streams.of("id", "sender"), Ledger::relay))
                .shuffleGrouping("spout", "even");
        graph.setBolt("sink", new Holder(Streams.none(), Ledger::record))
                .shuffleGrouping("relay")
                .shuffleGrouping("spout", "odd");
    }

    private static void relay(Step step, Tuple input) {
        step.collector.emit(input, new Values(input.getValue(0), PID));
        step.ack(input);
    }

    private static void record(Step step, Tuple input) {
        step.journal.write("received", "id", input.getValue(0), "sender", input.getValue(1));
        step.ack(input);
    }

    private static final class Holder extends Step {
        private static final long serialVersionUID = 1L;

        Holder(Streams streams, Action action) {
            super(streams, action);
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            journal.write("start");
        }

        @Override
        public void execute(Tuple input) {
            held.add(input);
            if (held.size() > HELD) {
                super.execute(held.remove(0));
            }
        }
    }

    /** Like a Kafka spout: it commits the first id that is not acked, and starts again from there. */
    private static final class Log extends BaseRichSpout {
        private static final long serialVersionUID = 1L;

        private transient SpoutOutputCollector collector;
        private transient Journal journal;
        private transient Path offsetFile;
        private transient TreeSet<Long> unacked;
        private transient Queue<Long> failed;
        private long next;
        private long lastEmitNanos;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
            journal = new Journal(conf, context);
            offsetFile = Path.of((String) conf.get("e2e.directory"), "offset");
            unacked = new TreeSet<>();
            failed = new ArrayDeque<>();
            next = committed();
            lastEmitNanos = System.nanoTime();
            journal.write("start");
        }

        @Override
        public void activate() {
            journal.write("activate");
        }

        @Override
        public void deactivate() {
            journal.write("deactivate");
        }

        /** Replays are not paced: only the runtime keeps them from spinning. */
        @Override
        public void nextTuple() {
            if (!failed.isEmpty()) {
                emit(failed.remove());
            } else if (System.nanoTime() - lastEmitNanos >= INTERVAL_NANOS) {
                lastEmitNanos = System.nanoTime();
                unacked.add(next);
                emit(next++);
            }
        }

        @Override
        public void ack(Object id) {
            journal.write("ack", "id", id);
            unacked.remove(id);
            if ((Long) id % HELD == 0) {
                commit(unacked.isEmpty() ? next : unacked.first());
            }
        }

        @Override
        public void fail(Object id) {
            journal.write("fail", "id", id);
            failed.add((Long) id);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            Streams.none().and("even", "id", "sender").and("odd", "id", "sender").declareTo(declarer);
        }

        private void emit(long id) {
            journal.write("emit", "id", id);
            collector.emit(id % 2 == 0 ? "even" : "odd", new Values(id, PID), id);
        }

        private long committed() {
            try {
                return Files.exists(offsetFile) ? Long.parseLong(Files.readString(offsetFile)) : 0;
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        private void commit(long offset) {
            try {
                Path draft = Files.writeString(Path.of(offsetFile + "." + PID), Long.toString(offset));
                Files.move(draft, offsetFile, StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }
}
