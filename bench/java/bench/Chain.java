package bench;

import java.util.Arrays;
import java.util.Map;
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
        return of(spout, relay, new Sink());
    }

    static TopologyBuilder of(IRichSpout spout, IRichBolt relay, Sink sink) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", spout);
        builder.setBolt("relay", relay).shuffleGrouping("numbers");
        builder.setBolt("sink", sink).shuffleGrouping("relay");
        return builder;
    }

    /** With as many relays, one after another, as make that many components. */
    static TopologyBuilder ofLength(int components) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("step1", new Numbers(true));
        for (int step = 2; step <= components; step++) {
            IRichBolt bolt = step < components ? new Relay() : new Sink();
            builder.setBolt("step" + step, bolt).shuffleGrouping("step" + (step - 1));
        }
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

        private final int usualPerSecond;
        private double intervalNanos;
        private long firstSequence;
        private long startNanos;
        private long[] latencies = new long[1024];
        private int samples;

        PacedNumbers(int perSecond) {
            super(true);
            usualPerSecond = perSecond;
        }

        @Override
        public void activate() {
            resumeAt(0);
            Meter.onReport(report -> {
                Arrays.sort(latencies, 0, samples);
                report.put("p50_nanos", percentile(0.5));
                report.put("p99_nanos", percentile(0.99));
            });
        }

        @Override
        void resumeAt(long sequence) {
            long perSecond = meter.setting("bench.per.second", usualPerSecond);
            long expected = perSecond * meter.setting(Meter.WINDOW_MILLIS, 0) / 1000;
            if (latencies.length < expected) { // growing it later would stall the spout
                latencies = new long[(int) (expected * 1.1)];
            }
            samples = 0;
            intervalNanos = 1e9 / perSecond;
            firstSequence = sequence;
            startNanos = System.nanoTime();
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
            return System.nanoTime() - startNanos - (long) ((sequence - firstSequence) * intervalNanos);
        }

        private Long percentile(double share) {
            return samples == 0 ? null : latencies[(int) Math.ceil(share * samples) - 1];
        }
    }

    static class Relay extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private final Fields fields;
        private transient OutputCollector collector;

        Relay() {
            this("number");
        }

        Relay(String... fields) {
            this.fields = new Fields(fields);
        }

        Values copy(Tuple input) {
            return new Values(input.getValue(0));
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            Whereabouts.announce(conf, context);
        }

        @Override
        public void execute(Tuple input) {
            collector.emit(input, copy(input));
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(fields);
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

    static class Sink extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private transient OutputCollector collector;
        private transient Counter received;
        private long firstTupleAt;
        private long expected;
        private long outOfSequence;

        boolean isExpected(Tuple input, long sequence) {
            return ((Number) input.getValue(0)).longValue() == sequence;
        }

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
            if (!isExpected(input, expected++)) {
                outOfSequence++;
            }
            received.add(1);
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
