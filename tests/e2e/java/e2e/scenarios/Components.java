package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.JavaObjectArg;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.FailedException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** The forms that a Java component can take, each in a small pipeline of its own. */
public final class Components implements Scenario {
    private static final int THREADS = 4;
    private static final int EMITS_PER_THREAD = 250;
    private static final AtomicInteger SUPPLIED = new AtomicInteger();
    private static final Object UNSERIALIZABLE = new Object();

    @Override
    public void build(Graph graph) {
        graph.setSpout("supplier", () -> SUPPLIED.get() < 5 ? SUPPLIED.getAndIncrement() : null);
        graph.setBolt("lambda",
                     (input, collector) -> collector.emit(new Values(input.getInteger(0) * 10)), "n")
                .shuffleGrouping("supplier");
        graph.setBolt("lambda-sink", new Sink()).shuffleGrouping("lambda");

        graph.setSpout("basic-source", new Source(6));
        graph.setBolt("basic", new RefusesOdd()).shuffleGrouping("basic-source");
        graph.setBolt("basic-sink", new Step(Streams.none(), Components::failFour)).shuffleGrouping("basic");

        graph.setSpout(
                "object-source", Graph.javaObject(Numbers.class, JavaObjectArg.int_arg(2)), Streams.of("n"));
        ComponentObject labeller = Graph.javaObject(Labeller.class, JavaObjectArg.string_arg("text"),
                JavaObjectArg.long_arg(1L << 40), JavaObjectArg.bool_arg(true),
                JavaObjectArg.double_arg(0.5));
        graph.setBolt("object", labeller, Streams.of("n", "labels"), 1).shuffleGrouping("object-source");
        graph.setBolt("object-sink", new Sink()).shuffleGrouping("object");

        graph.setSpout("thread-source", new Source(THREADS));
        graph.setBolt("threads", new Step(Streams.of("thread", "n"), Components::emitFromNewThread))
                .shuffleGrouping("thread-source");
        graph.setBolt("thread-sink", new Sink()).shuffleGrouping("threads");

        graph.setSpout("reference-source",
                new Source(Streams.of("object"), 1,
                        (source, n) -> source.collector.emit(new Values(UNSERIALIZABLE))));
        graph.setBolt("reference-sink", new Step(Streams.none(), Components::compareIdentity), 2)
                .allGrouping("reference-source");

        graph.setBolt("early", new EmitsInPrepare()).shuffleGrouping("supplier");
        graph.setBolt("early-sink", new Sink()).shuffleGrouping("early");

        graph.setBolt("ticked", new Sink())
                .setNumTasks(2)
                .addConfiguration("topology.tick.tuple.freq.secs", 1);
    }

    private static void failFour(Step step, Tuple input) {
        if (input.getInteger(0) == 4) {
            step.collector.fail(input);
        } else {
            step.ack(input);
        }
    }

    private static void emitFromNewThread(Step step, Tuple input) {
        Step.inBackground(() -> {
            Utils.sleep(100); // the bolt's own thread has gone idle, so nothing else will flush for this one
            for (int n = 0; n < EMITS_PER_THREAD; n++) {
                step.collector.emit(input, new Values(input.getValue(0), n));
            }
            step.ack(input);
        });
    }

    private static void compareIdentity(Step step, Tuple input) {
        step.journal.write("identity", "same", input.getValue(0) == UNSERIALIZABLE);
    }

    private static final class RefusesOdd extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            if (input.getIntegerByField("n") % 2 == 1) {
                throw new FailedException("odd");
            }
            collector.emit(input.getValues());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }
    }

    public static final class Numbers extends Source {
        private static final long serialVersionUID = 1L;

        public Numbers(Integer count) {
            super(count);
        }
    }

    public static final class Labeller extends Step {
        private static final long serialVersionUID = 1L;

        public Labeller(String text, Long integer, Boolean flag, Double fraction) {
            super(Streams.none(), (step, input) -> {
                step.collector.emit(
                        input, new Values(input.getValue(0), List.of(text, integer, flag, fraction)));
                step.ack(input);
            });
        }
    }

    private static final class EmitsInPrepare extends Step {
        private static final long serialVersionUID = 1L;

        EmitsInPrepare() {
            super(Streams.of("text"), Step::ack);
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            collector.emit(new Values("from prepare"));
        }
    }
}
