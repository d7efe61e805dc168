package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.trident.Feed;
import e2e.kit.trident.Note;
import e2e.kit.trident.Partitions;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;

/** Two ways for the third batch to reach a spout before the second. It needs one worker. */
public final class TridentDisorder implements Scenario {
    private static final Semaphore THIRD_IS_SENT = new Semaphore(0);

    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        count("lost", trident.newStream("lost", new Lost()));
        count("overtaken", trident.newStream("overtaken", new Overtaken()).filter(new FailSecondOnce()));
        graph.use(trident.build());
    }

    private static void count(String name, Stream feed) {
        Fields count = new Fields("count");
        feed.aggregate(new Count(), count).filter(new Note(name + " batch"));
        feed.persistentAggregate(new MemoryMapState.Factory(), new Count(), count)
                .newValuesStream()
                .filter(new Note(name + " total"));
    }

    /** The second batch is lost on its way to the emitter, once the third is behind it. */
    private static final class Lost extends Partitions.Transactional {
        private static final long serialVersionUID = 1;

        @Override
        public Coordinator<Number> getCoordinator(Map<String, Object> conf, TopologyContext context) {
            return new Partitions.Lister() {
                private int batches;

                @Override
                public boolean isReady(long txid) {
                    THIRD_IS_SENT.release(txid == 3 ? 1 : 0);
                    return true;
                }

                @Override
                public Number getPartitionsForBatch() {
                    if (++batches == 2) {
                        THIRD_IS_SENT.acquireUninterruptibly();
                        throw new FailedException();
                    }
                    return super.getPartitionsForBatch();
                }
            };
        }
    }

    /** The second batch is not ready when its replay is first due, but the third is. */
    private static final class Overtaken extends Partitions.Opaque {
        private static final long serialVersionUID = 1;

        @Override
        public Coordinator<Number> getCoordinator(Map<String, Object> conf, TopologyContext context) {
            return new Partitions.Lister() {
                private int questions;

                @Override
                public boolean isReady(long txid) {
                    return txid != 2 || ++questions != 2;
                }
            };
        }
    }

    private static final class FailSecondOnce extends BaseFilter {
        private static final long serialVersionUID = 1;
        private boolean hasFailed;

        @Override
        public boolean isKeep(TridentTuple tuple) {
            if (!hasFailed && tuple.getLong(0) == Feed.BATCH) {
                hasFailed = true;
                throw new FailedException();
            }
            return true;
        }
    }
}
