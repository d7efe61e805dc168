package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import java.util.Map;
import java.util.TreeMap;
import org.apache.storm.coordination.BatchOutputCollector;
import org.apache.storm.drpc.LinearDRPCTopologyBuilder;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.FailedException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseBatchBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * The function "tally" counts the words of its argument, over several tasks that Storm coordinates. A word
 * such as "!split" fails the step that it names.
 */
public final class DrpcLinear implements Scenario {
    @Override
    public void build(Graph graph) {
        LinearDRPCTopologyBuilder builder = new LinearDRPCTopologyBuilder("tally");
        builder.addBolt(new Split(), 2);
        builder.addBolt(new Count(false), 3).fieldsGrouping(new Fields("word"));
        builder.addBolt(new Count(true), 2).fieldsGrouping(new Fields("request"));
        graph.use(builder.createRemoteTopology());
    }

    private static void failIf(boolean condition) {
        if (condition) {
            throw new FailedException();
        }
    }

    private static final class Split extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            for (String word : input.getString(1).split(" ")) {
                failIf(word.equals("!split"));
                if (!word.isEmpty()) {
                    collector.emit(new Values(input.getValue(0), word, 1));
                }
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("request", "word", "count"));
        }
    }

    private static final class Count extends BaseBatchBolt<Object> {
        private static final long serialVersionUID = 1L;

        private final boolean isLast;
        private final TreeMap<String, Integer> counts = new TreeMap<>();
        private transient BatchOutputCollector collector;
        private transient Object request;

        Count(boolean isLast) {
            this.isLast = isLast;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, BatchOutputCollector collector,
                Object id) {
            this.collector = collector;
            request = id;
        }

        @Override
        public void execute(Tuple input) {
            failIf(input.getString(1).equals("!count"));
            counts.merge(input.getString(1), input.getInteger(2), Integer::sum);
        }

        @Override
        public void finishBatch() {
            failIf(counts.containsKey("!finish"));
            if (!isLast) {
                counts.forEach((word, count) -> collector.emit(new Values(request, word, count)));
            } else if (!counts.isEmpty()) { // every task finishes every request
                collector.emit(new Values(request, counts.toString()));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(
                    isLast ? new Fields("request", "result") : new Fields("request", "word", "count"));
        }
    }
}
