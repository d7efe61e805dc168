package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.metric.api.CountMetric;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.streams.Pair;
import org.apache.storm.streams.StreamBuilder;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.FixedBatchSpout;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.VersionInfo;
import org.apache.storm.windowing.TupleWindow;
import org.slf4j.LoggerFactory;

/** A little of every part of Storm's API, in terms that compile against each release from 2.0 on. */
public final class Broad implements Scenario {
    private static final int COUNT = 12;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(COUNT));
        graph.setBolt("wrap", new Wrap(), 2).fieldsGrouping("source", new Fields("n"));
        graph.setBolt("unwrap", new Unwrap(), 2).allGrouping("wrap");
        graph.setBolt("window", new Window().withTumblingWindow(BaseWindowedBolt.Count.of(4)))
                .globalGrouping("source");
        graph.setBolt("shell", new Shell()).shuffleGrouping("source");
        graph.setBolt("typed", new Step(Streams.none(), Broad::recordClass), 2)
                .partialKeyGrouping("shell", new Fields("n"));
        graph.addWorkerHook(new Hook());

        StormTopology all = graph.createTopology();
        for (StormTopology part : List.of(trident(), stateful(), streams())) {
            all.get_spouts().putAll(part.get_spouts());
            all.get_bolts().putAll(part.get_bolts());
        }
        graph.use(all);
    }

    private static void recordClass(Step step, Tuple input) {
        step.journal.write("class", "name", input.getValue(0).getClass().getSimpleName());
        step.ack(input);
    }

    @SuppressWarnings("unchecked")
    private static StormTopology trident() {
        Fields word = new Fields("word");
        TridentTopology topology = new TridentTopology();
        topology.newStream("words",
                        new FixedBatchSpout(word, 2, new Values("a"), new Values("b"), new Values("a")))
                .groupBy(word)
                .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count"))
                .parallelismHint(2)
                .newValuesStream()
                .filter(new Counted());
        return topology.build();
    }

    private static StormTopology stateful() {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("state-source", new Source(COUNT));
        builder.setBolt("total", new Total()).globalGrouping("state-source");
        return builder.createTopology();
    }

    private static StormTopology streams() {
        StreamBuilder builder = new StreamBuilder();
        builder.newStream(new Source(COUNT))
                .mapToPair(tuple -> Pair.of("doubled", tuple.getInteger(0)))
                .mapValues(n -> 2 * n)
                .to(new Sink());
        return builder.build();
    }

    /** For topology.kryo.register. */
    public static final class Parcel {
        public int number;
    }

    private static final class Wrap extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            Parcel parcel = new Parcel();
            parcel.number = input.getInteger(0);
            collector.emit(new Values(parcel));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("parcel"));
        }
    }

    private static final class Unwrap extends Step {
        private static final long serialVersionUID = 1L;
        private transient CountMetric parcels;

        Unwrap() {
            super(Streams.none(), null);
        }

        @Override
        @SuppressWarnings("deprecation")
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            journal.write("platform", "storm", VersionInfo.getVersion(), "java", Runtime.version().feature(),
                    "number", conf.get("topology.workers").getClass().getSimpleName());
            LoggerFactory.getLogger(Broad.class).info("a line through {}", "SLF4J");
            parcels = context.registerMetric("parcels", new CountMetric(), 1);
            context.registerCounter("prepared").inc();
            context.addTaskHook(new BaseTaskHook() {
                @Override
                public void boltAck(BoltAckInfo info) {
                    journal.write("hooked");
                }
            });
        }

        @Override
        public void execute(Tuple input) {
            parcels.incr();
            journal.write("parcel", "number", ((Parcel) input.getValue(0)).number);
            ack(input);
        }
    }

    private static final class Window extends BaseWindowedBolt {
        private static final long serialVersionUID = 1L;
        private transient Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            journal = new Journal(conf, context);
        }

        @Override
        public void execute(TupleWindow window) {
            journal.write(
                    "window", "sum", window.get().stream().mapToInt(input -> input.getInteger(0)).sum());
        }
    }

    private static final class Total extends BaseStatefulBolt<KeyValueState<String, Integer>> {
        private static final long serialVersionUID = 1L;
        private transient KeyValueState<String, Integer> state;
        private transient OutputCollector collector;
        private transient Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            journal = new Journal(conf, context);
        }

        @Override
        public void initState(KeyValueState<String, Integer> state) {
            this.state = state;
        }

        @Override
        public void execute(Tuple input) {
            state.put("total", state.get("total", 0) + input.getInteger(0));
            journal.write("total", "total", state.get("total"));
            collector.ack(input);
        }
    }

    private static final class Shell extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        Shell() {
            super("python3", "probe_bolt.py");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    private static final class Counted extends BaseFilter {
        private static final long serialVersionUID = 1L;
        private transient Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, TridentOperationContext context) {
            journal = new Journal(conf);
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            journal.write("counted", "word", tuple.get(0), "count", tuple.get(1));
            return true;
        }
    }

    private static final class Hook extends BaseWorkerHook {
        private static final long serialVersionUID = 1L;

        /** The signature before 2.6. */
        @SuppressWarnings("deprecation")
        public void start(Map<String, Object> conf, WorkerTopologyContext context) {
            new Journal(conf).write("worker", "port", context.getThisWorkerPort());
        }
    }

    public static final class Consumer implements IMetricsConsumer {
        private Journal journal;

        @Override
        public void prepare(
                Map<String, Object> conf, Object argument, TopologyContext context, IErrorReporter errors) {
            journal = new Journal(conf);
        }

        @Override
        public void handleDataPoints(TaskInfo task, Collection<DataPoint> points) {
            for (DataPoint point : points) {
                if (point.name.equals("parcels")) {
                    journal.write("metric", "value", point.value);
                }
            }
        }

        @Override
        public void cleanup() {}
    }
}
