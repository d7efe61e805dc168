package bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicBoltExecutor;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;

/**
 * The limit for a Java topology: its own components on one thread, where an emit is a call of the next bolt.
 * Nothing is queued, routed or tracked.
 *
 * <p>Usage: Loop SETTINGS_AS_JSON [SENTENCES]
 */
public final class Loop {
    private Loop() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Map<String, Object> conf = Meter.parseSettings(args[0]);
        conf.put(Meter.SUBMITTED_AT, System.currentTimeMillis());
        conf.put("storm.cluster.mode", "distributed"); // in local mode every tuple is checked
        if (args.length == 1) {
            run(conf, new Chain.Numbers(false), new Chain.Relay(), new Chain.Sink());
        } else {
            run(conf, new Words.Sentences(Files.readAllLines(Path.of(args[1])), false),
                    new BasicBoltExecutor(new Words.Split()), new BasicBoltExecutor(new Words.Count()));
        }
    }

    private static void run(Map<String, Object> conf, MeteredSpout spout, IBolt middle, IBolt last)
            throws InterruptedException {
        TopologyContext context =
                new TopologyContext(null, conf, Map.of(0, "loop"), Map.of("loop", List.of(0)), null, null,
                        null, null, null, 0, null, null, null, null, null, null, null, null);
        last.prepare(conf, context, new Calling(context, null));
        middle.prepare(conf, context, new Calling(context, last));
        spout.open(conf, context, new SpoutOutputCollector(null) {
            @Override
            public List<Integer> emit(List<Object> values, Object id) {
                middle.execute(new TupleImpl(context, values, "loop", 0, "default", null));
                return null;
            }
        });
        while (!Meter.spoutStopped) {
            spout.nextTuple();
        }
        spout.meter.join();
    }

    private static final class Calling extends OutputCollector {
        private final TopologyContext context;
        private final IBolt next;

        Calling(TopologyContext context, IBolt next) {
            super(null);
            this.context = context;
            this.next = next;
        }

        @Override
        public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
            next.execute(new TupleImpl(context, values, "loop", 0, stream, null));
            return null;
        }

        @Override
        public void ack(Tuple input) {}
    }
}
