package bench;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;

/**
 * Usage: KafkaToSink NAME BROKER TOPIC PARTITIONS GROUP. Storm's Kafka spout reads a topic of numbers to its
 * end, at least once, and a sink checks each.
 */
public final class KafkaToSink {
    private static final long COMMIT_PERIOD_MILLIS = 1000;
    private static final Counter RECEIVED = new Counter();
    private static final Counter OUT_OF_SEQUENCE = new Counter();

    private KafkaToSink() {}

    public static void main(String[] args) throws Exception {
        KafkaSpoutConfig<String, String> config = KafkaSpoutConfig.builder(args[1], args[2])
                                                          .setProp("group.id", args[4])
                                                          .setOffsetCommitPeriodMs(COMMIT_PERIOD_MILLIS)
                                                          .build();
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("records", new TimedSpout(config));
        builder.setBolt("sink", new Sink(Integer.parseInt(args[3]))).shuffleGrouping("records");
        StormSubmitter.submitTopology(args[0], new Config(), builder.createTopology());
    }

    /** Times a stretch of its acks, and reports at the last. A topic has an end, so no clock can do that. */
    private static final class TimedSpout extends KafkaSpout<String, String> {
        private static final long serialVersionUID = 1L;

        private transient Map<String, Object> conf;
        private long windowStart;
        private long windowEnd;
        private long total;
        private long acked;
        private long failed;
        private long startNanos;
        private long endNanos;

        TimedSpout(KafkaSpoutConfig<String, String> config) {
            super(config);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.conf = conf;
            windowStart = setting("bench.warmup.records");
            windowEnd = windowStart + setting("bench.window.records");
            total = setting("bench.records");
            super.open(conf, context, collector);
        }

        @Override
        public void ack(Object id) {
            super.ack(id);
            acked++;
            if (acked == windowStart) {
                startNanos = System.nanoTime();
            } else if (acked == windowEnd) {
                endNanos = System.nanoTime();
            } else if (acked == total) {
                report();
            }
        }

        @Override
        public void fail(Object id) {
            super.fail(id);
            failed++;
        }

        private void report() {
            Map<String, Object> report = new HashMap<>();
            report.put("pid", ProcessHandle.current().pid());
            report.put("window_completed", windowEnd - windowStart);
            report.put("window_nanos", endNanos - startNanos);
            report.put("failed", failed);
            report.put("received", RECEIVED.get());
            report.put("out_of_sequence", OUT_OF_SEQUENCE.get());
            Meter.write(conf, report);
        }

        private long setting(String key) {
            return ((Number) conf.get(key)).longValue();
        }
    }

    /** The numbers were dealt to the partitions in turn. */
    private static final class Sink extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private final long[] nextOffsets;
        private transient OutputCollector collector;

        Sink(int partitions) {
            nextOffsets = new long[partitions];
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
        }

        @Override
        public void execute(Tuple input) {
            int partition = input.getIntegerByField("partition");
            long expected = nextOffsets[partition]++ * nextOffsets.length + partition;
            if (Long.parseLong(input.getStringByField("value")) != expected) {
                OUT_OF_SEQUENCE.add(1);
            }
            RECEIVED.add(1);
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
