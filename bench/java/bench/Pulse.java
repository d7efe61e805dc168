package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * A steady load that times the gaps between its acks. Its figures are in a mapped file, to outlast workers.
 */
final class Pulse {
    /** As `Gauges` in bench/rebalance.py. */
    private enum Gauge { ACKED, FAILED, OUT_OF_SEQUENCE, RELAYS_PREPARED, LAST_ACK_NANOS, LONGEST_GAP_NANOS }

    private static final VarHandle LONGS =
            MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final int KEYS = 100;
    private static final Fields FIELDS = new Fields("key", "serial");

    private Pulse() {}

    static TopologyBuilder of(int perSecond, int tasks) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("keys", new Keys(perSecond));
        builder.setBolt("relay", new Relay()).setNumTasks(tasks).fieldsGrouping("keys", new Fields("key"));
        builder.setBolt("count", new Count()).setNumTasks(tasks).fieldsGrouping("relay", new Fields("key"));
        return builder;
    }

    private record Gauges(ByteBuffer file) {
        static Gauges of(Map<String, Object> conf) {
            Path path = Path.of((String) conf.get("bench.gauges"));
            try (FileChannel file =
                            FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                return new Gauges(file.map(FileChannel.MapMode.READ_WRITE, 0, file.size()));
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        long add(Gauge gauge, long amount) {
            return (long) LONGS.getAndAdd(file, Long.BYTES * gauge.ordinal(), amount);
        }

        long replace(Gauge gauge, long value) {
            return (long) LONGS.getAndSet(file, Long.BYTES * gauge.ordinal(), value);
        }
    }

    private static final class Keys extends BaseRichSpout {
        private static final long serialVersionUID = 1L;

        private final long intervalNanos;
        private transient SpoutOutputCollector collector;
        private transient Gauges gauges;
        private long startNanos;
        private long next;

        Keys(int perSecond) {
            intervalNanos = 1_000_000_000L / perSecond;
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
            gauges = Gauges.of(conf);
            startNanos = System.nanoTime();
        }

        @Override
        public void nextTuple() {
            if (System.nanoTime() >= startNanos + next * intervalNanos) {
                collector.emit(new Values(next % KEYS, next / KEYS), next++);
            }
        }

        /** System.nanoTime is the machine's monotonic clock, the same in every worker. */
        @Override
        public void ack(Object id) {
            long now = System.nanoTime();
            long gap = now - gauges.replace(Gauge.LAST_ACK_NANOS, now);
            if (gap > gauges.add(Gauge.LONGEST_GAP_NANOS, 0)) {
                gauges.replace(Gauge.LONGEST_GAP_NANOS, gap);
            }
            gauges.add(Gauge.ACKED, 1);
        }

        @Override
        public void fail(Object id) {
            gauges.add(Gauge.FAILED, 1);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(FIELDS);
        }
    }

    private static final class Relay extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            Gauges.of(conf).add(Gauge.RELAYS_PREPARED, 1);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            collector.emit(new Values(input.getValue(0), input.getValue(1)));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(FIELDS);
        }
    }

    /** If it lost its counts while the spout ran on, every later tuple would be out of sequence. */
    private static final class Count extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        private transient Map<Long, Long> counts;
        private transient Gauges gauges;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            counts = new HashMap<>();
            gauges = Gauges.of(conf);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            if (counts.merge(input.getLong(0), 1L, Long::sum) != input.getLong(1) + 1) {
                gauges.add(Gauge.OUT_OF_SEQUENCE, 1);
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
