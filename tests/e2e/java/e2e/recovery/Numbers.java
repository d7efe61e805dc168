package e2e.recovery;

import bora.api.Snapshots;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** Counts up to the size of the file e2e.gate, with each number's last digit as its key. */
public class Numbers extends BaseRichSpout implements Snapshots {
    private static final long serialVersionUID = 1L;

    transient File gate;
    transient int next;
    private transient SpoutOutputCollector collector;
    private transient boolean emitsSets;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        gate = new File((String) conf.get("e2e.gate"));
        emitsSets = conf.containsKey("e2e.emits.sets");
    }

    @Override
    public void nextTuple() {
        if (next < gate.length()) {
            Utils.sleep(1);
            collector.emit(new Values(emitsSets ? Set.of(0) : next % 10, next), next++);
        }
    }

    @Override
    public void snapshot(DataOutputStream out) throws IOException {
        out.writeInt(next);
    }

    @Override
    public void restore(DataInputStream in) throws IOException {
        next = in.readInt();
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("key", "number"));
    }
}
