package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.trident.Note;
import e2e.kit.trident.Partitions;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/**
 * Three opaque batches are in flight. The first fails, so all are replayed. Only then does the second one's
 * first attempt fail, as when it times out.
 */
public final class TridentLateFailure implements Scenario {
    private static final Fields COUNT = new Fields("count");

    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        Stream feed = trident.newStream("opaque", new Partitions.Opaque());
        feed.aggregate(new Count(), COUNT).filter(new Note("opaque batch"));
        feed.persistentAggregate(new MemoryMapState.Factory(), new Count(), COUNT)
                .newValuesStream()
                .filter(new Note("total"));

        StormTopology topology = trident.build();
        graph.setBolt("referee", new Referee()).globalGrouping("$mastercoord-bg0", "$batch");
        topology.get_bolts().putAll(graph.createTopology().get_bolts());
        graph.use(topology);
    }

    /** A plain bolt in the tree of every attempt, which it knows as "txid/attempt". */
    private static final class Referee extends BaseRichBolt {
        private static final long serialVersionUID = 1;
        private transient Map<String, Tuple> held;
        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            held = new HashMap<>();
        }

        @Override
        public void execute(Tuple input) {
            TransactionAttempt attempt = (TransactionAttempt) input.getValue(0);
            String name = attempt.getTransactionId() + "/" + attempt.getAttemptId();
            switch (name) {
                case "1/0", "2/0", "1/1" -> {
                    held.put(name, input);
                    return;
                }
                case "3/0" -> collector.fail(held.get("1/0"));
                case "3/1" -> {
                    collector.fail(held.get("2/0"));
                    collector.ack(held.get("1/1"));
                }
                default -> {
                }
            }
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
