package bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Sentences, split, two counters by field. */
final class Words {
    private Words() {}

    static TopologyBuilder of(List<String> sentences, boolean acked) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("sentences", new Sentences(sentences, acked));
        builder.setBolt("split", new Split()).shuffleGrouping("sentences");
        builder.setBolt("count", new Count(), 2).fieldsGrouping("split", new Fields("word"));
        return builder;
    }

    static final class Sentences extends MeteredSpout {
        private static final long serialVersionUID = 1L;

        private final String[] sentences;

        Sentences(List<String> sentences, boolean acked) {
            super(acked);
            this.sentences = sentences.toArray(new String[0]);
        }

        @Override
        Values valuesOf(Long sequence) {
            return new Values(sentences[(int) (sequence % sentences.length)]);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("sentence"));
        }
    }

    static final class Split extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            for (String word : input.getString(0).split(" ")) {
                collector.emit(new Values(word));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }
    }

    static class Count extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> counts = new HashMap<>();
        private transient Counter received;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            received = Meter.newSink();
            Meter.onReport(report -> report.put("counts_" + context.getThisTaskIndex(), describe(counts)));
        }

        Map<String, Long> describe(Map<String, Long> counts) {
            return counts;
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            counts.merge(input.getString(0), 1L, Long::sum);
            received.add(1);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
