package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.ModuloGrouping;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;

/** Unchanged multilang libraries, and the ways of declaring a shell component. */
public final class Multilang implements Scenario {
    @Override
    public void build(Graph graph) {
        connectLibraries(graph);
        addProbes(graph);
    }

    /** Every library's spout feeds every library's bolt. */
    private static void connectLibraries(Graph graph) {
        Streams numbers = Streams.of("n", "text");
        graph.setSpout("py-spout", Graph.python("storm_py_spout.py"), numbers);
        graph.setSpout("js-spout", new WrappedSpout(numbers, "node", "storm_js_spout.js"));
        graph.setSpout("pystorm-spout", Graph.python("pystorm_spout.py"), numbers);

        Streams labelled = Streams.of("n", "text", "origin");
        List<BoltDeclarer> bolts =
                List.of(graph.setBolt("py-bolt", new WrappedBolt(labelled, "python3", "storm_py_bolt.py")),
                        graph.setBolt("js-bolt", Graph.shell("node", "storm_js_bolt.js"), labelled, 1),
                        graph.setBolt("pystorm-bolt", Graph.python("pystorm_bolt.py"), labelled, 1));
        bolts.forEach(bolt
                -> bolt.shuffleGrouping("py-spout")
                        .shuffleGrouping("js-spout")
                        .shuffleGrouping("pystorm-spout"));
        graph.setBolt("sink", new Sink())
                .shuffleGrouping("py-bolt")
                .shuffleGrouping("js-bolt")
                .shuffleGrouping("pystorm-bolt");
    }

    private static void addProbes(Graph graph) {
        Streams numbers = Streams.of("n");
        graph.setSpout("source", new Source(12));
        graph.setBolt("raw", Graph.python("probe_bolt.py"), Streams.of("n").and("side", "x", "y"), 1)
                .fieldsGrouping("source", new Fields("n"))
                .addConfiguration("e2e.setting", "component");
        graph.setBolt("custom", new Sink(), 3).customGrouping("raw", new ModuloGrouping(4));

        WrappedBolt withEnv = new WrappedBolt(numbers, "python3", "probe_bolt.py", "two words", "");
        withEnv.setEnv(new HashMap<>(Map.of("E2E_VARIABLE", "from setEnv")));
        graph.setBolt("with-env", withEnv).shuffleGrouping("source");

        String resources = (String) Utils.readCommandLineOpts().get("e2e.resources");
        WrappedBolt elsewhere = new WrappedBolt(numbers, "python3", resources + "/probe_bolt.py");
        elsewhere.changeChildCWD(false);
        graph.setBolt("elsewhere", elsewhere).shuffleGrouping("source");

        graph.setBolt("overriding", new OverridesPrepare()).shuffleGrouping("source");
        graph.setBolt("ticked", Graph.python("probe_bolt.py"), numbers, 1)
                .addConfiguration("topology.tick.tuple.freq.secs", 1);

        graph.setSpout("pair-source", new Source(4));
        graph.setBolt("pairs", Graph.python("pairing_bolt.py"), numbers, 1).shuffleGrouping("pair-source");
        graph.setBolt("pair-sink", new Step(Streams.none(), Multilang::failSecond)).shuffleGrouping("pairs");
    }

    private static void failSecond(Step step, Tuple input) {
        if (step.executed == 2) {
            step.collector.fail(input);
        } else {
            step.ack(input);
        }
    }

    private static final class WrappedSpout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;

        private final Streams streams;

        WrappedSpout(Streams streams, String... command) {
            super(command);
            this.streams = streams;
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            streams.declareTo(declarer);
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    private static class WrappedBolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        private final Streams streams;

        WrappedBolt(Streams streams, String... command) {
            super(command);
            this.streams = streams;
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            streams.declareTo(declarer);
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    private static final class OverridesPrepare extends WrappedBolt {
        private static final long serialVersionUID = 1L;

        OverridesPrepare() {
            super(Streams.of("n"), "python3", "probe_bolt.py");
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            Map<String, Object> changed = new HashMap<>(conf);
            changed.put("e2e.setting", "from prepare");
            super.prepare(changed, context, collector);
        }
    }
}
