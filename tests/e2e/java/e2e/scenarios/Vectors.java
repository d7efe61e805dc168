package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Json;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * The values of fields-hash.jsonl leave one child for Java, for another child, and for a child behind Java.
 */
public final class Vectors implements Scenario {
    private static final int MOST_KEYS = 6;
    private static final int TARGETS = 7;

    @Override
    public void build(Graph graph) {
        Streams streams = Streams.none();
        for (int count = 1; count <= MOST_KEYS; count++) {
            List<String> fields = new ArrayList<>(keys(count));
            fields.add(0, "line");
            streams.and(stream(count), fields.toArray(new String[0]));
        }
        graph.setSpout("vectors", Graph.python("vector_spout.py"), streams);
        BoltDeclarer java = graph.setBolt("java", new Step(streams, Vectors::describe)).setNumTasks(TARGETS);
        BoltDeclarer child = graph.setBolt("child", Graph.python("frame_bolt.py"), Streams.none(), TARGETS);
        BoltDeclarer behind = graph.setBolt("behind-java", Graph.python("frame_bolt.py"), Streams.none(), 1);
        for (int count = 1; count <= MOST_KEYS; count++) {
            java.fieldsGrouping("vectors", stream(count), new Fields(keys(count)));
            child.fieldsGrouping("vectors", stream(count), new Fields(keys(count)));
            behind.shuffleGrouping("java", stream(count));
        }

        graph.setSpout("java-values", new Source(Streams.of("values"), 1, Vectors::emitJavaValues));
        graph.setBolt("from-java", Graph.python("frame_bolt.py"), Streams.none(), 1)
                .shuffleGrouping("java-values");
    }

    private static String stream(int keyCount) {
        return "keys-" + keyCount;
    }

    private static List<String> keys(int count) {
        return IntStream.range(0, count).mapToObj(n -> "key" + n).collect(Collectors.toList());
    }

    private static void describe(Step step, Tuple input) {
        List<Object> keys = input.getValues().subList(1, input.size());
        List<String> types = new ArrayList<>();
        keys.forEach(key -> types.add(key == null ? "null" : key.getClass().getSimpleName()));
        step.journal.write("described", "line", input.getValue(0), "index", step.context.getThisTaskIndex(),
                "types", types, "hash", Arrays.deepHashCode(keys.toArray()), "json", Json.of(keys));
        step.collector.emit(input.getSourceStreamId(), input, input.getValues());
        step.ack(input);
    }

    private static void emitJavaValues(Source source, int n) {
        List<Object> values = Arrays.asList((byte) -1, (short) 2, Long.MIN_VALUE, 0.1f,
                "\u00e9\ud83d\ude00\nend\n", null, new int[] {1, 2}, new String[] {"a"},
                Map.of("k", List.of(true)), "x".repeat(300_000));
        source.collector.emit(new Values(values), n);
    }
}
