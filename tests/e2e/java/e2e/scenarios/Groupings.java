package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.ModuloGrouping;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Streams;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.JavaObjectArg;
import org.apache.storm.grouping.PartialKeyGrouping;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** One spout, and a sink for each way of subscribing to it. */
public final class Groupings implements Scenario {
    private static final int COUNT = 120;
    private static final List<Object> KEYS = Arrays.asList(null, true, false, (byte) -3, (short) 300, 'x', 0,
            -1, Integer.MIN_VALUE, 1L << 40, -7L, 1.5f, -0.0, Double.NaN,
            new BigInteger("-123456789012345678901"), new BigDecimal("1.10"), "", "storm",
            "polygenelubricants", "\ud83d\ude00", new byte[] {1, -2}, new int[] {3, 4}, new long[] {-1},
            new String[] {"a", null}, new Object[] {new int[] {1}}, List.of(1, "a"), Map.of("k", 2L),
            Set.of(5, 6), new UUID(1, 2), LocalDate.of(2020, 2, 29));

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Keyed());
        graph.setBolt("fields", new Sink(), 3).setNumTasks(7).fieldsGrouping("source", new Fields("key"));
        graph.setBolt("two-fields", new Sink(), 5).fieldsGrouping("source", new Fields("bucket", "key"));
        graph.setBolt("global", new Sink(), 3).globalGrouping("source");
        graph.setBolt("all", new Sink(), 2).setNumTasks(3).allGrouping("source");
        graph.setBolt("shuffle", new Sink(), 3).shuffleGrouping("source");
        graph.setBolt("local-or-shuffle", new Sink(), 3).localOrShuffleGrouping("source");
        graph.setBolt("none", new Sink(), 2).noneGrouping("source");
        graph.setBolt("custom", new Sink(), 3).customGrouping("source", new ModuloGrouping(4));
        JavaObject modulo = new JavaObject(ModuloGrouping.class.getName(), List.of(JavaObjectArg.int_arg(3)));
        graph.setBolt("custom-object", new Sink(), 3)
                .grouping(new GlobalStreamId("source", "default"), Grouping.custom_object(modulo));
        graph.setBolt("partial-key", new Sink(), 4).partialKeyGrouping("source", new Fields("bucket"));
        graph.setBolt("direct", new Sink(), 3).directGrouping("source", "chosen");
        graph.setBolt("odd", new Sink()).shuffleGrouping("source", "odd");
        graph.setBolt("both", new Sink()).shuffleGrouping("source", "odd").shuffleGrouping("source", "even");
    }

    private static final class Keyed extends Source {
        private static final long serialVersionUID = 1L;

        /** A second instance, fed the same tuples, says where the real one must send them. */
        private final PartialKeyGrouping partialKey = new PartialKeyGrouping(new Fields("bucket"));

        Keyed() {
            super(Streams.of("n", "key", "bucket")
                            .and("even", "half")
                            .and("odd", "n")
                            .and("unheard", "n")
                            .andDirect("chosen", "n"),
                    COUNT, (source, n) -> ((Keyed) source).emitEverywhere(n));
        }

        @Override
        public void activate() {
            partialKey.prepare(context, new GlobalStreamId("source", "default"),
                    context.getComponentTasks("partial-key"));
        }

        private void emitEverywhere(int n) {
            Object key = KEYS.get(n % KEYS.size());
            Values values = new Values(n, key, "bucket " + n % 7);
            List<Integer> tasks = collector.emit(values, "default " + n);
            if (n % 2 == 0) {
                collector.emit("even", new Values(n / 2), "even " + n);
            } else {
                collector.emit("odd", new Values(n), "odd " + n);
            }
            int chosen = context.getComponentTasks("direct").get(n % 3);
            collector.emitDirect(chosen, "chosen", new Values(n), "chosen " + n);
            journal.write("emitted", "n", n, "tasks", tasks, "unheard_tasks",
                    collector.emit("unheard", new Values(n), "unheard " + n), "key_hash",
                    Arrays.deepHashCode(new Object[] {key}), "two_field_hash",
                    Arrays.deepHashCode(new Object[] {values.get(2), key}), "partial_key_tasks",
                    partialKey.chooseTasks(context.getThisTaskId(), values));
        }
    }
}
