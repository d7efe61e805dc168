package e2e.scenarios;

import com.sun.management.HotSpotDiagnosticMXBean;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** Records what a component can learn about its surroundings, and what hooks are told. */
public final class Context implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("Source", new Source(2));
        graph.setBolt("probe", new Probe(), 2)
                .setNumTasks(4)
                .fieldsGrouping("Source", new Fields("n"))
                .addConfiguration("e2e.setting", "component");
        graph.setBolt("\u017c\u00f3\u0142\u0107", new Sink(), 2).globalGrouping("probe");
        graph.setBolt("b-10", new Sink()).allGrouping("probe", "side");
        graph.setBolt("b-9", new Sink(), 4).setNumTasks(2).shuffleGrouping("probe", "side");
        graph.addWorkerHook(new WorkerHook());
    }

    private static final class Probe extends Step {
        private static final long serialVersionUID = 1L;

        Probe() {
            super(Streams.of("n").and("side", "x", "y"), (step, input) -> {
                step.journal.write("execute", "thread", Thread.currentThread().getId());
                if (input.getInteger(0) == 0) {
                    step.relay(input);
                } else {
                    step.collector.fail(input);
                }
            });
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            if (context.getExecutorData("first") == null) {
                context.setExecutorData("first", context.getThisTaskId());
            }
            context.registerCounter("probes").inc();
            Map<String, Object> seen = new HashMap<>();
            describeTask(seen);
            describeWorker(seen);
            describeJvm(seen);
            seen.put("setting", conf.get("e2e.setting"));
            seen.put("topology_name", conf.get("topology.name"));
            seen.put("default_setting", conf.get("topology.executor.receive.buffer.size"));
            journal.write("context", "seen", seen);
            context.setTaskData("mine", true);
        }

        private void describeTask(Map<String, Object> seen) {
            seen.put("index", context.getThisTaskIndex());
            seen.put("thread", Thread.currentThread().getId());
            seen.put("first_in_executor", context.getExecutorData("first"));
            seen.put("task_data", context.getTaskData("mine"));
            seen.put("streams", new TreeSet<>(context.getThisStreams()));
            seen.put("output_fields", context.getThisOutputFieldsForStreams());
            seen.put("input_fields", context.getThisInputFields());
            seen.put("json", context.toJSONString());
        }

        private void describeWorker(Map<String, Object> seen) {
            seen.put("storm_id", context.getStormId());
            seen.put("task_to_component", context.getTaskToComponent());
            seen.put("components", new TreeSet<>(context.getComponentIds()));
            seen.put("raw_bolts", new TreeSet<>(context.getRawTopology().get_bolts().keySet()));
            seen.put("probe_tasks", context.getComponentTasks("probe"));
            seen.put("worker_tasks", context.getThisWorkerTasks());
            seen.put("port", context.getThisWorkerPort());
            seen.put("has_resources", new File(context.getCodeDir(), "storm.py").isFile());
            seen.put("has_pid_file",
                    new File(context.getPIDDir(), "" + ProcessHandle.current().pid()).isFile());
            seen.put("message_timeout", context.maxTopologyMessageTimeout());
            seen.put("resource", context.getResource("from-hook"));
            seen.put("shared_executor",
                    CompletableFuture.supplyAsync(() -> "works", context.getSharedExecutor()).join());
        }

        private void describeJvm(Map<String, Object> seen) {
            HotSpotDiagnosticMXBean vm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
            seen.put("heap_mb", Long.parseLong(vm.getVMOption("MaxHeapSize").getValue()) >> 20);
            seen.put("cluster_option", System.getProperty("e2e.cluster.option"));
            seen.put("topology_option", System.getProperty("e2e.topology.option"));
            seen.put("storm_jar", Tuple.class.getProtectionDomain().getCodeSource().getLocation().getPath());
            seen.put("context_loader_sees_jar",
                    Thread.currentThread().getContextClassLoader().getResource("e2e/Submit.class") != null);
        }
    }

    private static final class WorkerHook extends BaseWorkerHook {
        private static final long serialVersionUID = 1L;

        @Override
        public void start(Map<String, Object> conf, WorkerUserContext context) {
            context.setResource("from-hook", "set before prepare");
        }
    }

    /** Named in topology.auto.task.hooks. */
    public static final class TaskHook extends BaseTaskHook {
        private Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            journal = new Journal(conf, context);
        }

        @Override
        public void emit(EmitInfo info) {
            if (info.stream.equals("default")) {
                journal.write("hook", "event", "emit", "n", info.values.get(0), "tasks", info.outTasks);
            }
        }

        @Override
        public void spoutAck(SpoutAckInfo info) {
            journal.write("hook", "event", "spoutAck", "n", info.messageId);
        }

        @Override
        public void spoutFail(SpoutFailInfo info) {
            journal.write("hook", "event", "spoutFail", "n", info.messageId);
        }

        @Override
        public void boltExecute(BoltExecuteInfo info) {
            note("boltExecute", info.tuple);
        }

        @Override
        public void boltAck(BoltAckInfo info) {
            note("boltAck", info.tuple);
        }

        @Override
        public void boltFail(BoltFailInfo info) {
            note("boltFail", info.tuple);
        }

        private void note(String event, Tuple tuple) {
            if (tuple.getSourceStreamId().equals("default")) {
                journal.write("hook", "event", event, "n", tuple.getValue(0));
            }
        }
    }
}
