package bench;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Batches of sentences, two splitters, and counts by word in two partitions of opaque state. */
final class TridentWords {
    private TridentWords() {}

    static StormTopology of(List<String> sentences) {
        TridentTopology trident = new TridentTopology();
        // A stream's id names its transactions, which a later run on the same cluster must not resume.
        trident.newStream("sentences" + System.currentTimeMillis(), new Sentences(sentences))
                .shuffle()
                .each(new Fields("sentence"), new Split(), new Fields("word"))
                .parallelismHint(2)
                .groupBy(new Fields("word"))
                .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count"))
                .parallelismHint(2)
                .newValuesStream()
                .filter(new Committed());
        return trident.build();
    }

    /** Each batch has all the sentences. One that is acked has been committed. */
    static final class Sentences implements IBatchSpout {
        private static final long serialVersionUID = 1L;

        private final String[] sentences;
        private final HashSet<Long> uncommitted = new HashSet<>();

        Sentences(List<String> sentences) {
            this.sentences = sentences.toArray(new String[0]);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context) {
            new Meter(conf, true).start();
        }

        @Override
        public void emitBatch(long batch, TridentCollector collector) {
            if (uncommitted.contains(batch)) {
                Meter.FAILED.add(sentences.length);
            } else if (Meter.stopRequested) {
                Meter.spoutStopped = true;
                return;
            } else {
                uncommitted.add(batch);
                Meter.EMITTED.add(sentences.length);
            }
            for (String sentence : sentences) {
                collector.emit(new Values(sentence));
            }
        }

        @Override
        public void ack(long batch) {
            if (uncommitted.remove(batch)) {
                Meter.ACKED.add(sentences.length);
            }
        }

        @Override
        public void close() {}

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }

        @Override
        public Fields getOutputFields() {
            return new Fields("sentence");
        }
    }

    static final class Split extends BaseFunction {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(TridentTuple input, TridentCollector collector) {
            for (String word : input.getString(0).split(" ")) {
                collector.emit(new Values(word));
            }
        }
    }

    /** Follows the state's values, for the report. */
    static final class Committed extends BaseFilter {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> counts = new HashMap<>();
        private transient Counter received;

        @Override
        public void prepare(Map<String, Object> conf, TridentOperationContext context) {
            received = Meter.newSink();
            Meter.onReport(report -> report.put("counts_" + context.getPartitionIndex(), counts));
        }

        @Override
        public boolean isKeep(TridentTuple value) {
            Long before = counts.put(value.getString(0), value.getLong(1));
            received.add(value.getLong(1) - (before != null ? before : 0));
            return false;
        }
    }
}
