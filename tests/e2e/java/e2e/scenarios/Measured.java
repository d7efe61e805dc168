package e2e.scenarios;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.Histogram;
import com.codahale.metrics.Meter;
import com.codahale.metrics.Timer;
import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import javax.security.auth.Subject;
import org.apache.storm.metric.api.CountMetric;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metric.api.IMetricsRegistrant;
import org.apache.storm.metric.api.MultiCountMetric;
import org.apache.storm.metric.api.rpc.CountShellMetric;
import org.apache.storm.metrics2.WorkerMetricRegistrant;
import org.apache.storm.security.auth.IAutoCredentials;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;

/** Counted, and beside it components with metrics of every kind, a full queue and a stalled spout. */
@SuppressWarnings("deprecation") // metrics v1
public final class Measured implements Scenario {
    @Override
    public void build(Graph graph) {
        new Counted().build(graph);
        graph.setSpout("numbers", new Source(10));
        graph.setBolt("own", new Own(), 2).allGrouping("numbers");
        graph.setBolt("stuck", new Step(Streams.none(), Measured::awaitRelease)).shuffleGrouping("limited");
        graph.setSpout("limited", new Source(8)).setMaxSpoutPending(5);
        graph.setSpout("child-spout", new ChildSpout());
        graph.setBolt("child-bolt", new ChildBolt()).shuffleGrouping("child-spout");
    }

    private static void awaitRelease(Step step, Tuple input) {
        step.journal.await("release");
        step.ack(input);
    }

    private static final class Own extends Step {
        private static final long serialVersionUID = 1L;

        private transient Counter counter;
        private transient Meter meter;
        private transient Timer timer;
        private transient Histogram histogram;
        private transient CountMetric count;
        private transient MultiCountMetric parity;

        Own() {
            super(Streams.none(), null);
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            counter = context.registerCounter("v2.counter");
            meter = context.registerMeter("v2.meter");
            timer = context.registerTimer("v2.timer");
            histogram = context.registerHistogram("v2.histogram");
            context.registerGauge("v2.gauge", () -> 2.5);
            context.registerGauge("v2.text", () -> "no number");
            context.registerMetricSet("v2.set", () -> Map.of("member", (Gauge<Integer>) () -> 7));

            Thread lane = Thread.currentThread();
            count = context.registerMetric("v1.count", new CountMetric(), 1);
            parity = context.registerMetric("v1.parity", new MultiCountMetric(), 2);
            context.registerMetric("v1.on-lane", (IMetric) () -> Thread.currentThread() == lane, 1);
            context.registerMetric("v1.nothing", (IMetric) () -> null, 1);
            context.registerMetric("v1.unsendable",
                    (IMetric) () -> journal.isRaised("unsendable") ? new UUID(1, 2) : null, 1);
        }

        @Override
        public void execute(Tuple input) {
            int n = input.getInteger(0);
            counter.inc(n);
            meter.mark(2);
            timer.update(4, TimeUnit.MILLISECONDS);
            histogram.update(3_000_000);
            count.incr();
            parity.scope(n % 2 == 0 ? "even" : "odd").incrBy(n);
            Utils.sleep(20);
            ack(input);
        }
    }

    public static final class WorkerV1 implements IMetric {
        @Override
        public Object getValueAndReset() {
            return ProcessHandle.current().pid();
        }

        public Map<String, String> getDimensions() {
            return new HashMap<>(Map.of("unit", "pid"));
        }
    }

    public static final class Plugin implements IAutoCredentials, IMetricsRegistrant {
        @Override
        public void registerMetrics(TopologyContext context, Map<String, Object> conf) {
            context.registerGauge("v2.plugin", () -> 1);
        }

        @Override
        public void prepare(Map<String, Object> conf) {}

        @Override
        public void populateCredentials(Map<String, String> credentials) {}

        @Override
        public void populateSubject(Subject subject, Map<String, String> credentials) {}

        @Override
        public void updateSubject(Subject subject, Map<String, String> credentials) {}
    }

    public static final class WorkerV2 implements WorkerMetricRegistrant {
        @Override
        public void registerMetrics(TopologyContext context) {
            context.registerGauge("v2.worker", context::getThisTaskId);
        }
    }

    private static final class ChildSpout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;

        ChildSpout() {
            super("python3", "measured.py");
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            context.registerMetric("v1.child", new CountShellMetric(), 1);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            Streams.of("n").declareTo(declarer);
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    private static final class ChildBolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        ChildBolt() {
            super("python3", "measured.py");
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            context.registerMetric("v1.child", new CountShellMetric(), 1);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }
}
