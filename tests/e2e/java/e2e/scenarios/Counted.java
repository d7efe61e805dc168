package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.SpoutDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/** The same finite work in Java and in counted.py, so that both must come to the same counts. */
public final class Counted implements Scenario {
    private static final Streams NUMBERS = Streams.of("n").and("odd", "n");
    private static final Streams SEEN = Streams.none().and("seen", "n").and("quiet", "n");

    @Override
    public void build(Graph graph) {
        connect(graph, "java", graph.setSpout("java-spout", new Source(NUMBERS, 12, Counted::emit)),
                graph.setBolt("java-bolt", new Step(SEEN, Counted::judge), 2),
                graph.setBolt("java-clock", new Step(SEEN, Counted::judge)));
        connect(graph, "shell", graph.setSpout("shell-spout", Graph.python("counted.py"), NUMBERS),
                graph.setBolt("shell-bolt", Graph.python("counted.py"), SEEN, 2),
                graph.setBolt("shell-clock", Graph.python("counted.py"), SEEN, 1));
    }

    private static void connect(
            Graph graph, String host, SpoutDeclarer spout, BoltDeclarer bolt, BoltDeclarer clock) {
        spout.setNumTasks(2);
        bolt.fieldsGrouping(host + "-spout", new Fields("n")).allGrouping(host + "-spout", "odd");
        bolt.setNumTasks(3).setMemoryLoad(100, 20).setCPULoad(25);
        clock.addConfigurations(Map.of("topology.tick.tuple.freq.secs", 1));
        graph.setBolt(host + "-sink", new Sink()).shuffleGrouping(host + "-bolt", "seen");
    }

    private static void emit(Source source, int n) {
        if (n % 2 == 1) {
            source.collector.emit("odd", new Values(n));
        }
        source.collector.emit(new Values(n), n);
    }

    private static void judge(Step step, Tuple input) {
        if (TupleUtils.isTick(input)) {
            step.journal.write("tick");
        } else if (input.getSourceStreamId().equals("odd")) {
            step.ack(input);
        } else if (input.getInteger(0) < 2) {
            step.collector.reportError(new IllegalArgumentException("too small"));
            step.collector.fail(input);
        } else {
            step.collector.emit("seen", input, input.getValues());
            step.ack(input);
        }
    }
}
