package e2e.recovery;

import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/**
 * Sends each number round a cycle a few times, and then on. Its first task is slow to let them in, so that a
 * checkpoint reaches it through the cycle while earlier numbers still wait outside.
 */
public final class Loop extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;
    private static final int LAPS = 3;

    private transient boolean isSlow;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        isSlow = context.getThisTaskIndex() == 0;
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        int laps = input.contains("laps") ? input.getIntegerByField("laps") : 0;
        if (laps == 0 && isSlow) {
            Utils.sleep(15);
        }
        if (laps < LAPS) {
            collector.emit("again", new Values(input.getValue(0), input.getValue(1), laps + 1));
        } else {
            collector.emit(new Values(input.getValue(0), input.getValue(1)));
        }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("key", "number"));
        declarer.declareStream("again", new Fields("key", "number", "laps"));
    }
}
