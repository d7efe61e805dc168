package bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.IBasicBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;
import org.apache.storm.utils.Utils;

/** One executor under the repartitioner. Each shard that it holds is an instance of the unchanged bolt. */
final class Repartitioned extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;

    private final BaseBasicBolt prototype;
    private transient Repartitioner repartitioner;
    private transient Map<Integer, IBasicBolt> held;

    private Repartitioned(BaseBasicBolt prototype) {
        this.prototype = prototype;
    }

    /**
     * Adds a bolt that is grouped by its input's first field: as Storm does it, or under the repartitioner.
     */
    record Placing(int executors, boolean isRepartitioned) {
        void add(TopologyBuilder builder, String id, BaseBasicBolt bolt, String source, String key) {
            if (isRepartitioned) {
                builder.setBolt(id, new Repartitioned(bolt), executors).customGrouping(source, new Routing());
            } else {
                builder.setBolt(id, bolt, executors).fieldsGrouping(source, new Fields(key));
            }
        }
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        repartitioner = Repartitioner.of(conf);
        int index = context.getThisTaskIndex();
        Map<Integer, IBasicBolt> first = new HashMap<>();
        for (int shard = index; shard < repartitioner.shards; shard += repartitioner.executors) {
            IBasicBolt bolt = Utils.javaDeserialize(Utils.javaSerialize(prototype), IBasicBolt.class);
            bolt.prepare(conf, context);
            first.put(shard, bolt);
        }
        held = repartitioner.enrol(index, first);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        held.get(shardOf(input.getValues(), repartitioner)).execute(input, collector);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        prototype.declareOutputFields(declarer);
    }

    /** The hash of a fields grouping, so that its shards are those of an elastic bolt. */
    private static int shardOf(List<Object> values, Repartitioner repartitioner) {
        return TupleUtils.chooseTaskIndex(values.subList(0, 1), repartitioner.shards);
    }

    private static final class Routing implements CustomStreamGrouping {
        private static final long serialVersionUID = 1L;

        private transient Repartitioner repartitioner;
        private transient List<List<Integer>> targets;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> tasks) {
            repartitioner = Repartitioner.of(context.getConf());
            targets = tasks.stream().sorted().map(List::of).toList();
        }

        @Override
        public List<Integer> chooseTasks(int sender, List<Object> values) {
            return targets.get(repartitioner.route(shardOf(values, repartitioner)));
        }
    }
}
