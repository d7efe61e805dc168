package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.grouping.LoadAwareCustomStreamGrouping;
import org.apache.storm.grouping.LoadMapping;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.tuple.Values;

/** What each worker knows of itself and of the others. */
public final class Placement implements Scenario {
    @Override
    public void build(Graph graph) {
        addTo(graph, 3);
        // It never returns, so what is sent to it piles up.
        graph.setSpout("flood",
                new Source(Streams.of("n"), Integer.MAX_VALUE,
                        (source, n) -> source.collector.emit(new Values(n))));
        graph.setBolt("stuck", new Step(Streams.none(), (step, input) -> step.journal.await("release")), 3)
                .customGrouping("flood", new Surveyor());
    }

    static void addTo(Graph graph, int workers) {
        graph.addWorkerHook(new Hook());
        graph.setSpout("witness", new Source(Streams.of("n"), 1, (source, n) -> {
            source.journal.write("worker", "port", source.context.getThisWorkerPort(), "tasks",
                    source.context.getThisWorkerTasks(), "copies", Counted.COPIES.get(), "components",
                    source.context.getTaskToComponent());
        }), workers);
        graph.setBolt("counted", new Counted()).setNumTasks(2).customGrouping("witness", new Surveyor());
    }

    private static final class Hook extends BaseWorkerHook {
        private static final long serialVersionUID = 1L;

        @Override
        public void start(Map<String, Object> conf, WorkerUserContext context) {
            new Journal(conf).write(
                    "hook", "port", context.getThisWorkerPort(), "node", context.getAssignmentId());
        }
    }

    /** Counts its instances in each worker. */
    private static final class Counted extends Sink {
        private static final long serialVersionUID = 1L;
        private static final AtomicInteger COPIES = new AtomicInteger();

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            COPIES.incrementAndGet();
        }
    }

    /**
     * Sends everything to its first target, and records each target's place and load when it hears of loads.
     */
    private static final class Surveyor implements LoadAwareCustomStreamGrouping {
        private static final long serialVersionUID = 1L;

        private transient WorkerTopologyContext context;
        private transient String source;
        private transient List<Integer> targets;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
            this.context = context;
            this.targets = targets;
            source = stream.get_componentId();
        }

        @Override
        public List<Integer> chooseTasks(int sender, List<Object> values) {
            return targets.subList(0, 1);
        }

        @Override
        public void refreshLoad(LoadMapping mapping) {
            Map<Integer, Object> places = new HashMap<>();
            for (int task : targets) {
                NodeInfo slot = context.getTaskToNodePort().get().get(task);
                if (slot != null) {
                    places.put(task,
                            new Values(slot.get_node(), context.getNodeToHost().get().get(slot.get_node()),
                                    slot.get_port().iterator().next()));
                }
            }
            new Journal(context.getConf())
                    .write("survey", "component", source, "places", places, "slots",
                            new HashSet<>(context.getTaskToNodePort().get().values()).size(), "loads",
                            targets.stream().map(mapping::get).toList());
        }
    }
}
