package bora.bridge;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.Config;
import org.apache.storm.Constants;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.StreamInfo;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.utils.ObjectReader;
import org.apache.storm.utils.ThriftTopologyUtils;

/** Storm's own context objects, filled in as a Storm worker fills them. */
final class Contexts {
    /** What tuples, groupings and worker hooks see: the topology with its system components. */
    final WorkerTopologyContext worker;
    /** Shared by all tasks, and changed under them. */
    final Map<String, Long> blobVersions = new ConcurrentHashMap<>();
    final Metrics metrics;

    private final Plan plan;
    private final StormTopology userTopology;
    private final Map<Integer, String> taskToComponent = new HashMap<>();
    private final Map<String, List<Integer>> componentToTasks = new HashMap<>();
    private final Map<String, Map<String, Fields>> componentToStreamToFields = new HashMap<>();
    private final List<Integer> workerTasks = new ArrayList<>(List.of((int) Constants.SYSTEM_TASK_ID));
    private final Map<String, Object> defaultResources;
    private final Map<String, Object> userResources = new HashMap<>();
    private final AtomicReference<Map<Integer, NodeInfo>> taskToSlot = new AtomicReference<>();
    private final AtomicReference<Map<String, String>> nodeToHost = new AtomicReference<>();

    Contexts(Plan plan, StormTopology userTopology) throws InvalidTopologyException {
        this.plan = plan;
        this.userTopology = userTopology;
        StormTopology systemTopology = StormCommon.systemTopology(plan.conf, userTopology);
        for (Plan.Component component : plan.components) {
            componentToStreamToFields.put(component.id, streamFields(systemTopology, component.id));
            if (component.taskCount > 0) {
                componentToTasks.put(component.id, component.tasks());
            }
            for (int task : component.tasks()) {
                taskToComponent.put(task, component.id);
            }
            workerTasks.addAll(plan.localTasks(component));
        }
        follow(plan.layout);

        int poolSize = ObjectReader.getInt(plan.conf.get(Config.TOPOLOGY_WORKER_SHARED_THREAD_POOL_SIZE));
        defaultResources =
                Map.of(WorkerTopologyContext.SHARED_EXECUTOR, Executors.newFixedThreadPool(poolSize));
        metrics = new Metrics(plan);
        worker = StormApi.newWorkerContext(systemTopology, plan, taskToComponent, componentToTasks,
                componentToStreamToFields, workerTasks, defaultResources, userResources, taskToSlot,
                nodeToHost);
    }

    /** Hosts come first, so that whoever finds a new node among the slots can look it up. */
    void follow(Map<?, ?> json) {
        Layout layout = new Layout(json, plan);
        nodeToHost.set(layout.nodeToHost);
        taskToSlot.set(layout.taskToSlot);
    }

    private static Map<String, Fields> streamFields(StormTopology topology, String component) {
        Map<String, Fields> fields = new HashMap<>();
        for (Map.Entry<String, StreamInfo> stream :
                ThriftTopologyUtils.getComponentCommon(topology, component).get_streams().entrySet()) {
            fields.put(stream.getKey(), new Fields(stream.getValue().get_output_fields()));
        }
        return fields;
    }

    /** {@code opened} is to be set once the task's open or prepare has returned. */
    TopologyContext forTask(int task, Map<String, Object> executorData,
            Map<Integer, Map<Integer, Map<String, IMetric>>> registeredMetrics, AtomicBoolean opened) {
        return new TopologyContext(userTopology, plan.conf, taskToComponent, componentToTasks,
                componentToStreamToFields, blobVersions, plan.topologyId, plan.resourcesDir, plan.pidDir,
                task, plan.port, workerTasks, defaultResources, userResources, executorData,
                registeredMetrics, opened, metrics.registry);
    }

    boolean isSpout(String component) {
        return userTopology.get_spouts().containsKey(component);
    }
}
