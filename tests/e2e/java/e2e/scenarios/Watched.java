package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.storm.hooks.ITaskHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.metric.IEventLogger;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Something for hooks, topology.debug and the event log to watch. In Java and in Python alike, a source
 * counts for ever, and a judge fails every fourth number and passes the others on to the sink.
 */
public final class Watched implements Scenario {
    private static final int JUDGING_MILLIS = 5;

    @Override
    public void build(Graph graph) {
        graph.setSpout("java-source", new Source(Streams.of("n"), Integer.MAX_VALUE, (source, n) -> {
            source.collector.emit(new Values(n), source.journal.isRaised("odd-ids") ? new Id(n) : "id-" + n);
            Utils.sleep(20);
        }));
        graph.setBolt("java-judge", new Judge()).shuffleGrouping("java-source").setDebug(true);
        graph.setSpout("shell-source", new PythonSource());
        graph.setBolt("shell-judge", new PythonJudge()).shuffleGrouping("shell-source");
        graph.setBolt("sink", new Step(Streams.none(), Step::ack))
                .shuffleGrouping("java-judge")
                .directGrouping("java-judge", "chosen")
                .shuffleGrouping("shell-judge")
                .setDebug(false);
    }

    /** A message id that Kryo cannot write. */
    private record Id(int n) {
        @Override
        public String toString() {
            return "id-" + n;
        }
    }

    /** It sends 0 directly to the sink too, and 1 to a task that does not subscribe. */
    private static final class Judge extends Step {
        private static final long serialVersionUID = 1L;

        Judge() {
            super(Streams.of("n").andDirect("chosen", "n"), Judge::judge);
        }

        private static void judge(Step step, Tuple input) {
            int n = input.getInteger(0);
            Utils.sleep(JUDGING_MILLIS);
            if (n < 2) {
                int task = step.context.getComponentTasks(n == 0 ? "sink" : "shell-judge").get(0);
                step.collector.emitDirect(task, "chosen", input, input.getValues());
            }
            if (n % 4 == 3) {
                step.collector.fail(input);
            } else {
                step.relay(input);
            }
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            context.addTaskHook(new Hook("added"));
        }
    }

    private static final class PythonSource extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;

        PythonSource() {
            super("python3", "watched.py", "spout");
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

    private static final class PythonJudge extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        PythonJudge() {
            super("python3", "watched.py", "bolt");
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

    /** Records the calls about the user's streams, under its kind. */
    public static final class Hook implements ITaskHook {
        private final String kind;
        private TopologyContext context;
        private Journal journal;

        public Hook() {
            this("auto");
        }

        Hook(String kind) {
            this.kind = kind;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            this.context = context;
            journal = new Journal(conf, context);
            journal.write(kind, "call", "prepare");
        }

        @Override
        public void cleanup() {
            journal.write(kind, "call", "cleanup");
        }

        @Override
        public void emit(EmitInfo info) {
            if (!Utils.isSystemId(info.stream)) {
                List<String> targets =
                        info.outTasks.stream()
                                .map(task -> task != null ? context.getComponentId(task) : null)
                                .toList();
                journal.write(kind, "call", "emit", "by", info.taskId, "n", info.values.get(0), "stream",
                        info.stream, "targets", targets);
            }
        }

        @Override
        public void spoutAck(SpoutAckInfo info) {
            record
            ("spoutAck", info.spoutTaskId, info.messageId, info.completeLatencyMs);
        }

        @Override
        public void spoutFail(SpoutFailInfo info) {
            record
            ("spoutFail", info.spoutTaskId, info.messageId, info.failLatencyMs);
        }

        @Override
        public void boltExecute(BoltExecuteInfo info) {
            record
            ("boltExecute", info.executingTaskId, info.tuple, info.executeLatencyMs);
        }

        @Override
        public void boltAck(BoltAckInfo info) {
            record
            ("boltAck", info.ackingTaskId, info.tuple, info.processLatencyMs);
        }

        @Override
        public void boltFail(BoltFailInfo info) {
            record
            ("boltFail", info.failingTaskId, info.tuple, info.failLatencyMs);
        }

        private void record(String call, int task, Object subject, Long millis) {
            if (!(subject instanceof Tuple tuple)) {
                journal.write(kind, "call", call, "by", task, "n",
                        Integer.valueOf(subject.toString().substring(3)), "millis", millis);
            } else if (!Utils.isSystemId(tuple.getSourceStreamId())) {
                journal.write(kind, "call", call, "by", task, "n", tuple.getValue(0), "millis", millis);
            }
        }
    }

    public static final class Logger implements IEventLogger {
        private Journal journal;

        @Override
        public void prepare(
                Map<String, Object> conf, Map<String, Object> arguments, TopologyContext context) {
            journal = new Journal(conf, context);
            journal.write("logger", "arguments", arguments);
        }

        @Override
        public void log(EventInfo event) {
            journal.write("event", "source", event.getComponent(), "source_task", event.getTask(), "id",
                    event.getMessageId(), "values", event.getValues(), "millis", event.getTs());
        }

        @Override
        public void close() {
            journal.write("closed");
        }
    }

    public static final class Consumer implements IMetricsConsumer {
        @Override
        public void prepare(
                Map<String, Object> conf, Object argument, TopologyContext context, IErrorReporter errors) {
            new Journal(conf, context).write("consumer", "argument", argument);
            LoggerFactory.getLogger(Consumer.class).info("the consumer is ready");
            errors.reportError(new IllegalStateException("the consumer's complaint"));
        }

        @Override
        public void handleDataPoints(TaskInfo task, Collection<DataPoint> points) {}

        @Override
        public void cleanup() {}
    }
}
