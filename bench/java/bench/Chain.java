package bench;

import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Spout, relay bolt, counting sink. */
final class Chain {
    private Chain() {}

    static TopologyBuilder of(IRichSpout spout, IRichBolt relay) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", spout);
        builder.setBolt("relay", relay).shuffleGrouping("numbers");
        builder.setBolt("sink", new Sink()).shuffleGrouping("relay");
        return builder;
    }

    static class Numbers extends MeteredSpout {
        private static final long serialVersionUID = 1L;

        Numbers(boolean acked) {
            super(acked);
        }

        @Override
        Values valuesOf(Long sequence) {
            return new Values(sequence);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }
    }

    /** Latency runs from when a tuple was due, so a runtime that calls the spout late pays for it. */
    static final class PacedNumbers extends Numbers {
        private static final long serialVersionUID = 1L;

        private final long intervalNanos;
        private long startNanos;
        private long[] latencies;
        private int samples;

        PacedNumbers(int perSecond) {
            super(true);
            intervalNanos = TimeUnit.SECONDS.toNanos(1) / perSecond;
        }

        @Override
        public void activate() {
            startNanos = System.nanoTime();
            latencies = new long[1 << 18];
            Meter.onReport(report -> report.put("p99_nanos", percentile99()));
        }

        @Override
        boolean isDue(long sequence) {
            return nanosSinceDue(sequence) >= 0;
        }

        @Override
        public void ack(Object id) {
            if (Meter.measuring) {
                long latency = nanosSinceDue((Long) id);
                if (samples == latencies.length) {
                    latencies = Arrays.copyOf(latencies, 2 * samples);
                }
                latencies[samples++] = latency;
            }
            super.ack(id);
        }

        private long nanosSinceDue(long sequence) {
            return System.nanoTime() - startNanos - sequence * intervalNanos;
        }

        private Long percentile99() {
            Arrays.sort(latencies, 0, samples);
            return samples == 0 ? null : latencies[(int) Math.ceil(0.99 * samples) - 1];
        }
    }

    static final class Relay extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            Whereabouts.announce(conf, context);
        }

        @Override
        public void execute(Tuple input) {
            collector.emit(input, new Values(input.getValue(0)));
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }
    }

    static final class ShellRelay extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        ShellRelay(String... command) {
            super(command);
            changeChildCWD(false); // the jar has no resources folder
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    static final class Sink extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private transient OutputCollector collector;
        private transient Counter received;
        private long firstTupleAt;
        private long expected;
        private long outOfSequence;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            Whereabouts.announce(conf, context);
            received = Meter.newSink();
            long submittedAt = ((Number) conf.get(Meter.SUBMITTED_AT)).longValue();
            Meter.onReport(report -> {
                report.put("out_of_sequence", outOfSequence);
                report.put("first_tuple_millis", firstTupleAt - submittedAt);
            });
        }

        @Override
        public void execute(Tuple input) {
            if (expected == 0) {
                firstTupleAt = System.currentTimeMillis();
            }
            if (((Number) input.getValue(0)).longValue() != expected++) {
                outOfSequence++;
            }
            received.add(1);
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
