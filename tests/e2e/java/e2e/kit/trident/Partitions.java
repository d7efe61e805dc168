package e2e.kit.trident;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.IOpaquePartitionedTridentSpout;
import org.apache.storm.trident.spout.IPartitionedTridentSpout;
import org.apache.storm.trident.spout.ISpoutPartition;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.tuple.Fields;

/** The two partitioned spouts. The feed is dealt to two partitions, ten records at a time. */
public final class Partitions {
    private static final int DEAL = 10;
    private static final List<Part> PARTS = List.of(new Part(0), new Part(1));

    private Partitions() {}

    public record Part(int index) implements ISpoutPartition {
        @Override
        public String getId() {
            return "part" + index;
        }

        void emit(List<Number> range, TridentCollector collector) {
            for (long at = range.get(0).longValue(); at < range.get(1).longValue(); at++) {
                collector.emit(Feed.record((at / DEAL * PARTS.size() + index) * DEAL + at % DEAL));
            }
        }
    }

    private static Map<Part, List<Number>> emitNext(
            Feed feed, int size, TridentCollector collector, Set<Part> parts, Map<Part, List<Number>> last) {
        Map<Part, List<Number>> ranges = new HashMap<>();
        for (Part part : parts) {
            ranges.put(part, Feed.rangeAfter(last.get(part), size, feed.length() / PARTS.size()));
            part.emit(ranges.get(part), collector);
        }
        return ranges;
    }

    public static class Lister implements IPartitionedTridentSpout.Coordinator<Number>,
                                          IOpaquePartitionedTridentSpout.Coordinator<Number> {
        @Override
        public Number getPartitionsForBatch() {
            return PARTS.size();
        }

        @Override
        public boolean isReady(long txid) {
            return true;
        }

        @Override
        public void close() {}
    }

    /** A replay has the same records. */
    public static class Transactional implements IPartitionedTridentSpout<Number, Part, List<Number>> {
        private static final long serialVersionUID = 1;

        @Override
        public Coordinator<Number> getCoordinator(Map<String, Object> conf, TopologyContext context) {
            return new Lister();
        }

        @Override
        public Emitter<Number, Part, List<Number>> getEmitter(
                Map<String, Object> conf, TopologyContext context) {
            Feed feed = new Feed(conf);
            return new Emitter<>() {
                @Override
                public List<Part> getOrderedPartitions(Number count) {
                    return PARTS;
                }

                @Override
                public Map<Part, List<Number>> emitBatchNew(TransactionAttempt attempt,
                        TridentCollector collector, Set<Part> parts, Map<Part, List<Number>> last) {
                    return emitNext(feed, Feed.BATCH / PARTS.size(), collector, parts, last);
                }

                @Override
                public void reEmitPartitionBatch(TransactionAttempt attempt, TridentCollector collector,
                        Part part, List<Number> range) {
                    part.emit(range, collector);
                }

                @Override
                public void refreshPartitions(List<Part> parts) {}

                @Override
                public void close() {}
            };
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }

        @Override
        public Fields getOutputFields() {
            return Feed.FIELDS;
        }
    }

    /**
     * Each attempt has another size than the last. All have every word, since Trident's opaque state corrects
     * only the keys that a replay has.
     */
    public static class Opaque implements IOpaquePartitionedTridentSpout<Number, Part, List<Number>> {
        private static final long serialVersionUID = 1;

        @Override
        public Coordinator<Number> getCoordinator(Map<String, Object> conf, TopologyContext context) {
            return new Lister();
        }

        @Override
        public Emitter<Number, Part, List<Number>> getEmitter(
                Map<String, Object> conf, TopologyContext context) {
            Feed feed = new Feed(conf);
            return new Emitter<>() {
                @Override
                public List<Part> getOrderedPartitions(Number count) {
                    return PARTS;
                }

                @Override
                public Map<Part, List<Number>> emitBatchNew(TransactionAttempt attempt,
                        TridentCollector collector, Set<Part> parts, Map<Part, List<Number>> last) {
                    return emitNext(feed, DEAL * (5 - attempt.getAttemptId() % 3), collector, parts, last);
                }

                @Override
                public void refreshPartitions(List<Part> parts) {}

                @Override
                public void close() {}
            };
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }

        @Override
        public Fields getOutputFields() {
            return Feed.FIELDS;
        }
    }
}
