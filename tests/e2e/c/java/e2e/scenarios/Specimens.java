package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/**
 * The components of specimens.c and of the word count example, among Java ones. `e2e.way` says how they run.
 */
public final class Specimens implements Scenario {
    private static final int COUNT = 6;
    private static final List<Object> KEYS = new ArrayList<>();

    static {
        for (int n = -10; n < 10; n++) {
            KEYS.addAll(List.of("\u00e9\ud83c\udf0a" + n, n, n * 7 + 5_000_000_000L, n + 0.5,
                    Arrays.asList(n, n > 0, null)));
        }
    }

    private Graph graph;

    @Override
    public void build(Graph graph) {
        this.graph = graph;
        countWords();
        routeKeys();
        readValues();
        anchor();

        graph.setSpout("numbers", new Source(COUNT));
        bolt("dealer", Streams.none().andDirect("dealt", "n").and("even", "n").and("odd", "n"))
                .shuffleGrouping("numbers");
        graph.setBolt("hands", new Sink(), 3).directGrouping("dealer", "dealt");
        graph.setBolt("odds", new Sink()).shuffleGrouping("dealer", "odd");

        bolt("alarms", Streams.of("n", "waited").and("ticks", "keys"))
                .addConfiguration(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1)
                .shuffleGrouping("numbers");
        watch("alarms");
        graph.setBolt("ticks", new Sink()).shuffleGrouping("alarms", "ticks");

        graph.setSpout("for-careless", new Source(COUNT));
        bolt("careless", Streams.of("n")).shuffleGrouping("for-careless");
        watch("careless");
    }

    private void countWords() {
        graph.setSpout("lines", new Spout(Streams.of("line"), "wordcount", "lines", "input.txt"));
        graph.setBolt("split", new Bolt(Streams.of("word"), "wordcount", "split")).shuffleGrouping("lines");
        graph.setBolt("count", new Bolt(Streams.of("word", "count"), "wordcount", "count"), 2)
                .fieldsGrouping("split", new Fields("word"));
        watch("count");
    }

    private void routeKeys() {
        graph.setSpout("c-keys", new Spout(Streams.of("key"), "specimens", "keys"));
        graph.setSpout("java-keys",
                new Source(Streams.of("key"), KEYS.size(),
                        (source, n) -> source.collector.emit(new Values(KEYS.get(n)), n)));
        graph.setBolt("by-key", new Sink(), 3)
                .fieldsGrouping("c-keys", new Fields("key"))
                .fieldsGrouping("java-keys", new Fields("key"));
    }

    private void readValues() {
        Streams typed =
                Streams.none().and("typed", "null", "bool", "long", "double", "text", "bytes", "list", "map");
        // Storm's worker dies if it must send an array of bytes to a child.
        Object bytes = way().equals("storm") ? List.of(1, -2) : new byte[] {1, -2};
        graph.setSpout("values",
                new Source(typed, 1,
                        (source, n)
                                -> source.collector.emit("typed",
                                        new Values(null, true, Long.MAX_VALUE - 1, 0.25,
                                                "\ud83c\udf0a\nend\n", bytes, List.of(1, 2L, 3),
                                                Map.of("key", "value")),
                                        n)));
        bolt("reader", Streams.of("readings")).shuffleGrouping("values", "typed");
        watch("reader");
        graph.setBolt("placed", new Bolt(Streams.of("place"), "specimens", "place", "two words"), 2)
                .addConfiguration("e2e.greeting", "hello")
                .allGrouping("values", "typed");
        watch("placed");
    }

    /** Whatever reaches the last bolt as a 5 fails. */
    private void anchor() {
        BoltDeclarer judge = graph.setBolt("judge", new Step(Streams.none(), (step, input) -> {
            if (input.getInteger(0) == 5) {
                step.collector.fail(input);
            } else {
                step.ack(input);
            }
        }));
        for (String name : List.of("echo", "pairs", "loose")) {
            graph.setSpout("for-" + name, new Source(COUNT));
            bolt(name, Streams.of("n")).shuffleGrouping("for-" + name);
            judge.shuffleGrouping(name);
        }
    }

    private BoltDeclarer bolt(String name, Streams streams) {
        return graph.setBolt(name, new Bolt(streams, "specimens", name));
    }

    private void watch(String component) {
        graph.setBolt("after-" + component, new Sink()).shuffleGrouping(component);
    }

    private static Object way() {
        return Utils.readCommandLineOpts().get("e2e.way");
    }

    private static String[] command(String file, String... words) {
        List<String> command = new ArrayList<>();
        if (way().equals("storm")) {
            command.addAll(List.of("sh", "-c", "chmod +x $0 && exec $0 \"$@\""));
        }
        command.add("./" + file + (way().equals("library") ? ".so" : ""));
        command.addAll(List.of(words));
        return command.toArray(String[] ::new);
    }

    private static final class Spout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;
        private final Streams streams;

        Spout(Streams streams, String file, String... words) {
            super(command(file, words));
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

    private static final class Bolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;
        private final Streams streams;

        Bolt(Streams streams, String file, String... words) {
            super(command(file, words));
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
}
