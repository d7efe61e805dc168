package e2e.kit.trident;

import e2e.kit.Journal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.ITridentSpout;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.trident.topology.state.TransactionalState;
import org.apache.storm.tuple.Fields;

/** A transactional spout: its coordinator chooses each batch's range, which its tasks share. */
public class Ranges implements ITridentSpout<List<Number>> {
    private static final long serialVersionUID = 1;
    private final String leader;

    public Ranges() {
        this(null);
    }

    /** Each batch waits until the stream `leader` has committed its own of that number. */
    public Ranges(String leader) {
        this.leader = leader;
    }

    @Override
    public BatchCoordinator<List<Number>> getCoordinator(
            String id, Map<String, Object> conf, TopologyContext context) {
        Feed feed = new Feed(conf);
        Journal journal = new Journal(conf, context);
        journal.write("zookeeper", "servers", conf.get(Config.TRANSACTIONAL_ZOOKEEPER_SERVERS), "port",
                conf.get(Config.TRANSACTIONAL_ZOOKEEPER_PORT));
        TransactionalState ahead =
                leader != null ? TransactionalState.newCoordinatorState(conf, leader) : null;
        return new BatchCoordinator<>() {
            @Override
            public List<Number> initializeTransaction(long txid, List<Number> last, List<Number> tried) {
                // Kryo does not know the class of a list that was read back from ZooKeeper.
                return tried != null ? new ArrayList<>(tried)
                                     : Feed.rangeAfter(last, Feed.BATCH, feed.length());
            }

            @Override
            public void success(long txid) {
                journal.write("success", "txid", txid);
            }

            @Override
            public boolean isReady(long txid) {
                return ahead == null
                        || ahead.getData("currtx") instanceof Number next && next.longValue() > txid;
            }

            @Override
            public void close() {
                if (ahead != null) {
                    ahead.close();
                }
            }
        };
    }

    @Override
    public Emitter<List<Number>> getEmitter(String id, Map<String, Object> conf, TopologyContext context) {
        int tasks = context.getComponentTasks(context.getThisComponentId()).size();
        int index = context.getThisTaskIndex();
        return new Emitter<>() {
            @Override
            public void emitBatch(
                    TransactionAttempt attempt, List<Number> range, TridentCollector collector) {
                for (long n = range.get(0).longValue() + index; n < range.get(1).longValue(); n += tasks) {
                    collector.emit(Feed.record(n));
                }
            }

            @Override
            public void success(TransactionAttempt attempt) {}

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
