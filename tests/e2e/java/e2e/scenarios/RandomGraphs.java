package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.ModuloGrouping;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** Builds the components that e2e.components describes. random_graphs.py draws them, and has the rules. */
public final class RandomGraphs implements Scenario {
    private static final Set<String> LOOSE = Set.of("shuffle", "local-or-shuffle", "none", "partial-key");
    private static final int MAX_HOPS = 5;
    private static final int GATHERED = 3;

    /** A JSON object. */
    private record Spec(Map<?, ?> members) implements Serializable {
        static List<Spec> listOf(Object list) {
            return ((List<?>) list).stream().map(item -> new Spec((Map<?, ?>) item)).toList();
        }

        List<Spec> list(String key) {
            return listOf(members.get(key));
        }

        String text(String key) {
            return (String) members.get(key);
        }

        int number(String key) {
            return members.get(key) instanceof Number number ? number.intValue() : 0;
        }

        boolean is(String key) {
            return Boolean.TRUE.equals(members.get(key));
        }
    }

    @Override
    public void build(Graph graph) {
        for (Spec spec : Spec.listOf(Utils.readCommandLineOpts().get("e2e.components"))) {
            Streams streams = Streams.none();
            for (Spec stream : spec.list("streams")) {
                String[] fields = {"key", "path", "serial"};
                streams = stream.is("direct") ? streams.andDirect(stream.text("id"), fields)
                                              : streams.and(stream.text("id"), fields);
            }
            if (spec.number("roots") > 0) {
                graph.setSpout(spec.text("id"), new Spout(streams, spec), spec.number("executors"))
                        .setNumTasks(spec.number("tasks"));
                continue;
            }
            BoltDeclarer bolt =
                    graph.setBolt(spec.text("id"), new Bolt(streams, spec), spec.number("executors"))
                            .setNumTasks(spec.number("tasks"));
            spec.list("inputs").forEach(input -> subscribe(bolt, input, spec.number("tasks")));
        }
    }

    private static void subscribe(BoltDeclarer bolt, Spec input, int tasks) {
        String source = input.text("source");
        String stream = input.text("stream");
        switch (input.text("grouping")) {
            case "shuffle" -> bolt.shuffleGrouping(source, stream);
            case "local-or-shuffle" -> bolt.localOrShuffleGrouping(source, stream);
            case "none" -> bolt.noneGrouping(source, stream);
            case "partial-key" -> bolt.partialKeyGrouping(source, stream, new Fields("key"));
            case "by-key" -> bolt.fieldsGrouping(source, stream, new Fields("key"));
            case "by-path" -> bolt.fieldsGrouping(source, stream, new Fields("path"));
            case "by-both" -> bolt.fieldsGrouping(source, stream, new Fields("path", "key"));
            case "all" -> bolt.allGrouping(source, stream);
            case "global" -> bolt.globalGrouping(source, stream);
            case "custom" -> bolt.customGrouping(source, stream, new ModuloGrouping(tasks + 1));
            case "direct" -> bolt.directGrouping(source, stream);
            default -> throw new IllegalArgumentException(input.text("grouping"));
        }
    }

    private static int roll(String text, int sides) {
        CRC32 checksum = new CRC32();
        checksum.update(text.getBytes(StandardCharsets.UTF_8));
        return (int) (checksum.getValue() % sides);
    }

    private interface Collector {
        /** {@code task} is null unless the stream is direct. Returns the tasks that were sent the tuple. */
        List<Integer> emit(Integer task, Values values);
    }

    /** Numbers one task's emits, and names a task for those that are direct. */
    private static final class Emitter implements Serializable {
        private static final long serialVersionUID = 1L;

        private int serial;

        List<Integer> emit(TopologyContext context, Spec stream, String path, Collector collector) {
            int key = roll(path, 1000);
            Values values = new Values(key, path, serial++);
            if (!stream.is("direct")) {
                return collector.emit(null, values);
            }
            List<String> bolts = context.getThisTargets()
                                         .getOrDefault(stream.text("id"), Map.of())
                                         .keySet()
                                         .stream()
                                         .sorted()
                                         .toList();
            if (bolts.isEmpty()) {
                return List.of();
            }
            List<Integer> tasks = context.getComponentTasks(bolts.get(roll(path, bolts.size())));
            return collector.emit(tasks.get(key % tasks.size()), values);
        }
    }

    private static final class Spout extends Source {
        private static final long serialVersionUID = 1L;

        private final Spec spec;
        private final Emitter emitter = new Emitter();

        Spout(Streams streams, Spec spec) {
            super(streams, spec.number("roots"),
                    (source, n)
                            -> ((Spout) source)
                                    .start(spec.text("id") + "." + source.context.getThisTaskIndex() + "-"
                                            + n));
            this.spec = spec;
        }

        private void start(String root) {
            List<Spec> streams = spec.list("streams");
            Spec stream = streams.get(roll(root, streams.size()));
            Object id = stream.is("anchored") ? root : null;
            List<Integer> tasks = emitter.emit(context, stream, root, (task, values) -> {
                if (task == null) {
                    return collector.emit(stream.text("id"), values, id);
                }
                collector.emitDirect(task, stream.text("id"), values, id);
                return List.of(task);
            });
            journal.write("sent", "path", root, "tasks", tasks);
        }

        @Override
        public void fail(Object id) {
            super.fail(id);
            if (spec.is("replays") && !id.toString().endsWith("!")) {
                start(id + "!");
            }
        }
    }

    private static final class Bolt extends Step {
        private static final long serialVersionUID = 1L;

        private final Spec spec;
        private final Emitter emitter = new Emitter();

        Bolt(Streams streams, Spec spec) {
            super(streams, (step, input) -> ((Bolt) step).take(input));
            this.spec = spec;
        }

        private void take(Tuple input) {
            journal.write("received", "index", indexFor(input), "source", input.getSourceComponent(),
                    "source_task", input.getSourceTask(), "stream", input.getSourceStreamId(), "path",
                    input.getStringByField("path"), "serial", input.getValueByField("serial"));
            held.add(input);
            if (held.size() < spec.number("gathers")) {
                return;
            }
            held.sort(Comparator.comparing(this::pathOf));
            for (int first = 0; first < held.size(); first += GATHERED) {
                answer(new ArrayList<>(held.subList(first, Math.min(first + GATHERED, held.size()))));
            }
            held.clear();
        }

        /** -1 where the runtime may choose the task. */
        private int indexFor(Tuple input) {
            boolean isLoose = spec.list("inputs").stream().anyMatch(given
                    -> given.text("source").equals(input.getSourceComponent())
                            && given.text("stream").equals(input.getSourceStreamId())
                            && LOOSE.contains(given.text("grouping")));
            return isLoose ? -1 : context.getThisTaskIndex();
        }

        private String pathOf(Tuple input) {
            return input.getStringByField("path") + "/" + spec.text("id") + "." + indexFor(input);
        }

        private void answer(List<Tuple> inputs) {
            String path = pathOf(inputs.get(0));
            if (path.chars().filter(letter -> letter == '/').count() < MAX_HOPS) {
                for (Spec stream : spec.list("streams")) {
                    for (int n = 0; n < roll(path + stream.text("id"), stream.number("most") + 1); n++) {
                        emit(stream, path + ":" + stream.text("id") + n,
                                stream.is("anchored") ? inputs : null);
                    }
                }
            }
            boolean fails = spec.number("fails_one_in") > 0 && roll(path, spec.number("fails_one_in")) == 0;
            inputs.forEach(fails ? collector::fail : collector::ack);
        }

        private void emit(Spec stream, String path, List<Tuple> anchors) {
            List<Integer> tasks = emitter.emit(context, stream, path, (task, values) -> {
                if (task == null) {
                    return collector.emit(stream.text("id"), anchors, values);
                }
                collector.emitDirect(task, stream.text("id"), anchors, values);
                return List.of(task);
            });
            journal.write("sent", "path", path, "tasks", tasks);
        }
    }
}
