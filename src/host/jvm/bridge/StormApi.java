package bora.bridge;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.hooks.IWorkerHook;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metric.api.IMetricsConsumer.DataPoint;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.tuple.Fields;
import org.slf4j.LoggerFactory;

/**
 * What differs between the supported releases of storm-client, but for JSON, which is {@link StormJson}'s.
 *
 * <p>The bridge is compiled against the newest. Only a class named Since2_N may refer to what 2.4 lacks, and
 * it is loaded only where that exists. tests/e2e/test_versions.py checks the references of every class.
 */
final class StormApi {
    private static final boolean HAS_USER_CONTEXT = hasClass("org.apache.storm.task.WorkerUserContext");
    private static final boolean HAS_DIMENSIONS = findMethod(IMetric.class, "getDimensions") != null;

    private StormApi() {}

    static WorkerTopologyContext newWorkerContext(StormTopology topology, Plan plan,
            Map<Integer, String> taskToComponent, Map<String, List<Integer>> componentToTasks,
            Map<String, Map<String, Fields>> fields, List<Integer> workerTasks,
            Map<String, Object> defaultResources, Map<String, Object> userResources,
            AtomicReference<Map<Integer, NodeInfo>> taskToSlot,
            AtomicReference<Map<String, String>> nodeToHost) {
        WorkerContextMaker maker = HAS_USER_CONTEXT ? Since2_6.contextMaker() : WorkerTopologyContext::new;
        return maker.make(topology, plan.conf, taskToComponent, componentToTasks, fields, plan.topologyId,
                plan.resourcesDir, plan.pidDir, plan.port, workerTasks, defaultResources, userResources,
                taskToSlot, plan.nodeId, nodeToHost);
    }

    /**
     * Calls the start method that the hook's author wrote. Its signature changed in 2.6, and later releases
     * of Storm pass over a hook that has only the earlier one. {@code context} is from newWorkerContext.
     */
    static void startHook(IWorkerHook hook, Map<String, Object> conf, WorkerTopologyContext context) {
        Method earlier = ownStart(hook, WorkerTopologyContext.class);
        if (HAS_USER_CONTEXT && (earlier == null || ownStart(hook, context.getClass()) != null)) {
            Since2_6.startHook(hook, conf, context);
        } else if (earlier != null) {
            callEarlierStart(earlier, hook, conf, context);
        }
    }

    /** Null if the hook has no such method, or only the empty one of Storm's base types. */
    private static Method ownStart(IWorkerHook hook, Class<?> contextType) {
        Method start = findMethod(hook.getClass(), "start", Map.class, contextType);
        return start != null && !start.getDeclaringClass().isAssignableFrom(BaseWorkerHook.class) ? start
                                                                                                  : null;
    }

    private static void callEarlierStart(Method start, IWorkerHook hook, Object... arguments) {
        try {
            start.setAccessible(true);
            start.invoke(hook, arguments);
        } catch (ReflectiveOperationException e) {
            if (!(e.getCause() instanceof NoSuchMethodError missing)) {
                throw new IllegalStateException(
                        "the worker hook " + hook.getClass().getName() + " failed to start", e.getCause());
            }
            // Most likely super.start. Storm would have run the topology, with this hook not started at all.
            LoggerFactory.getLogger(hook.getClass())
                    .warn("start was cut short, since this release of Storm lacks {}. Compile the hook "
                                    + "again, or "
                                    + "give the topology its own release with "
                                    + "supervisor.worker.version.classpath.map",
                            missing.getMessage());
        }
    }

    /** Empty where Storm knows of none. */
    static Map<String, String> dimensionsOf(IMetric metric) {
        return HAS_DIMENSIONS ? Since2_7.dimensionsOf(metric) : Map.of();
    }

    static DataPoint dataPoint(String name, Object value, Map<String, String> dimensions) {
        return HAS_DIMENSIONS ? Since2_7.dataPoint(name, value, dimensions) : new DataPoint(name, value);
    }

    static boolean hasClass(String name) {
        try {
            return Class.forName(name, false, StormApi.class.getClassLoader()) != null;
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    private static Method findMethod(Class<?> type, String name, Class<?>... parameters) {
        try {
            return type.getMethod(name, parameters);
        } catch (NoSuchMethodException e) {
            return null;
        }
    }

    private interface WorkerContextMaker {
        WorkerTopologyContext make(StormTopology topology, Map<String, Object> conf,
                Map<Integer, String> taskToComponent, Map<String, List<Integer>> componentToTasks,
                Map<String, Map<String, Fields>> fields, String topologyId, String codeDir, String pidDir,
                Integer port, List<Integer> workerTasks, Map<String, Object> defaultResources,
                Map<String, Object> userResources, AtomicReference<Map<Integer, NodeInfo>> taskToSlot,
                String nodeId, AtomicReference<Map<String, String>> nodeToHost);
    }

    private static final class Since2_6 {
        static WorkerContextMaker contextMaker() {
            return WorkerUserContext::new;
        }

        static void startHook(IWorkerHook hook, Map<String, Object> conf, WorkerTopologyContext context) {
            hook.start(conf, (WorkerUserContext) context);
        }
    }

    private static final class Since2_7 {
        static Map<String, String> dimensionsOf(IMetric metric) {
            return metric.getDimensions();
        }

        static DataPoint dataPoint(String name, Object value, Map<String, String> dimensions) {
            return new DataPoint(name, value, dimensions);
        }
    }
}
