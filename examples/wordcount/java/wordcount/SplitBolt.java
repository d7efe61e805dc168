package wordcount;

import java.util.Map;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;

/** Declares the Python bolt in resources/split_words.py. */
final class SplitBolt extends ShellBolt implements IRichBolt {
    private static final long serialVersionUID = 1L;

    SplitBolt() {
        super("python3", "split_words.py");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("word"));
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
        return null;
    }
}
