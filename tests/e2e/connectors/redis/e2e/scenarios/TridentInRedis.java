package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.trident.Note;
import e2e.kit.trident.Partitions;
import e2e.kit.trident.Ranges;
import java.util.Map;
import org.apache.storm.redis.common.config.JedisPoolConfig;
import org.apache.storm.redis.common.mapper.RedisDataTypeDescription;
import org.apache.storm.redis.common.mapper.RedisDataTypeDescription.RedisDataType;
import org.apache.storm.redis.trident.state.RedisMapState;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.CombinerAggregator;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.state.StateFactory;
import org.apache.storm.trident.state.StateType;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.Utils;

/** Counts words into a Redis hash for each stream. The `control` stream's state knows nothing of replays. */
public final class TridentInRedis implements Scenario {
    private static final Fields COUNT = new Fields("count");

    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        count("transactional", trident.newStream("transactional", new Partitions.Transactional()),
                StateType.TRANSACTIONAL);
        count("opaque", trident.newStream("opaque", new Partitions.Opaque()), StateType.OPAQUE);
        count("control", trident.newStream("control", new Ranges()), StateType.NON_TRANSACTIONAL);
        graph.use(trident.build());
    }

    /** One partition for each task: Trident stores the partitions of a task's batch one by one. */
    private static void count(String name, Stream feed, StateType type) {
        feed.parallelismHint(2);
        feed.aggregate(new Count(), COUNT).filter(new Note(name + " batch"));
        feed.groupBy(new Fields("word"))
                .persistentAggregate(inRedis(name, type), new Tally(), COUNT)
                .parallelismHint(2)
                .newValuesStream()
                .filter(new Hold(name));
    }

    private static StateFactory inRedis(String key, StateType type) {
        return (conf, metrics, index, partitions) -> {
            JedisPoolConfig server = new JedisPoolConfig.Builder()
                                             .setHost((String) conf.get("e2e.redis.host"))
                                             .setPort(((Number) conf.get("e2e.redis.port")).intValue())
                                             .setTimeout(60_000)
                                             .build();
            RedisDataTypeDescription hash = new RedisDataTypeDescription(RedisDataType.HASH, key);
            StateFactory factory = type == StateType.OPAQUE ? RedisMapState.opaque(server, hash)
                    : type == StateType.TRANSACTIONAL       ? RedisMapState.transactional(server, hash)
                                                            : RedisMapState.nonTransactional(server, hash);
            return factory.makeState(conf, metrics, index, partitions);
        };
    }

    /** Trident's own Count wants a Long, and its JSON reads a small number back as an Integer. */
    private static final class Tally implements CombinerAggregator<Number> {
        private static final long serialVersionUID = 1;

        @Override
        public Number init(TridentTuple tuple) {
            return 1L;
        }

        @Override
        public Number combine(Number one, Number other) {
            return one.longValue() + other.longValue();
        }

        @Override
        public Number zero() {
            return 0L;
        }
    }

    /** Stretches the worst moment to die: Redis has the batch, and ZooKeeper does not know. */
    private static final class Hold extends BaseFilter {
        private static final long serialVersionUID = 1;
        private final String stream;
        private transient Journal journal;

        Hold(String stream) {
            this.stream = stream;
        }

        @Override
        public void prepare(Map<String, Object> conf, TridentOperationContext context) {
            journal = new Journal(conf);
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            Utils.sleep(5);
            if (journal.isRaised("hold")) {
                journal.write("holding", "stream", stream);
                while (journal.isRaised("hold")) {
                    Utils.sleep(20);
                }
            }
            return true;
        }
    }
}
