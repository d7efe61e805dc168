package bench;

import java.util.Map;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** The spout and the sink of child.py. */
final class ShellPair {
    private ShellPair() {}

    static TopologyBuilder of(String python, String script, String arrivalFile) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("spout", new Spout(python, script, "spout"));
        builder.setBolt("sink", new Chain.ShellRelay(python, script, "sink", arrivalFile))
                .shuffleGrouping("spout");
        return builder;
    }

    private static final class Spout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;

        Spout(String... command) {
            super(command);
            changeChildCWD(false); // the jar has no resources folder
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }
}
