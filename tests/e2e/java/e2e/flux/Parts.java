package e2e.flux;

import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.windowing.TupleWindow;

/** The classes that the files in tests/e2e/flux name. */
@SuppressWarnings("serial")
public final class Parts {
    private Parts() {}

    /**
     * Notes each call with the classes of its arguments, and shows the notes in its component configuration.
     */
    public static final class Recorder extends BaseBasicBolt {
        private final ArrayList<String> calls = new ArrayList<>();
        public Object label;

        public Recorder() {}

        public Recorder(String text, long whole, float fraction, boolean flag, TimeUnit unit) {
            note("new", text, whole, fraction, flag, unit);
        }

        public Recorder(Recorder other, List<Recorder> others) {
            note("new", other, others);
        }

        public static Recorder of(String[] words, int[] numbers) {
            Recorder recorder = new Recorder();
            recorder.note("of", Arrays.toString(words), Arrays.toString(numbers));
            return recorder;
        }

        public void setLimit(Double limit) {
            note("setLimit", limit);
        }

        public void setPeer(Recorder peer) {
            note("setPeer", peer);
        }

        public void take(Object anything) {
            note("take", anything);
        }

        public void takeAll(Recorder[] all) {
            note("takeAll", Arrays.toString(all));
        }

        public void explode() {
            throw new IllegalStateException("no fuse");
        }

        private void note(String method, Object... arguments) {
            calls.add(method
                    + Arrays.stream(arguments).map(one -> one.getClass().getName() + " " + one).toList());
        }

        @Override
        public String toString() {
            return calls + " " + label;
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return Map.of(
                    "e2e.calls", toString(), Config.TOPOLOGY_COMPONENT_RESOURCES_MAP, Map.of("gpu", 1.0));
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {}

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }
    }

    public static final class Windowed extends BaseWindowedBolt {
        @Override
        public void execute(TupleWindow window) {}
    }

    public static final class Stateful extends BaseStatefulBolt<KeyValueState<String, Long>> {
        @Override
        public void initState(KeyValueState<String, Long> state) {}

        @Override
        public void execute(Tuple input) {}
    }

    public static final class Hook extends BaseWorkerHook {}

    public static final class Source {
        private final String spoutId;

        public Source(String spoutId) {
            this.spoutId = spoutId;
        }

        public StormTopology make(Config config) {
            TopologyBuilder builder = new TopologyBuilder();
            builder.setSpout(spoutId, new TestWordSpout(), (Integer) config.get("e2e.spouts"));
            return builder.createTopology();
        }
    }

    /** Can be written, but not read back. */
    public static final class OneWay implements Serializable {
        private void readObject(ObjectInputStream input) throws IOException {
            throw new InvalidObjectException("there is no way back");
        }
    }

    public static final class Script extends ShellBolt implements IRichBolt {
        public Script(String script) {
            super("python3", script);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }
}
