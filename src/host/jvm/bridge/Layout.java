package bora.bridge;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.generated.NodeInfo;

/** Where each task runs, in the terms of Storm's contexts. A task that waits for a slot is left out. */
final class Layout {
    final Map<Integer, NodeInfo> taskToSlot = new HashMap<>();
    final Map<String, String> nodeToHost = new HashMap<>();

    /** From the JSON of layout.h. With no workers in that, this worker runs every task. */
    Layout(Map<?, ?> json, Plan plan) {
        List<?> workers = json.get("workers") instanceof List<?> list ? list : List.of();
        if (workers.isEmpty()) {
            place(1, plan.componentOfTask.length - 1, slot(plan.nodeId, plan.hostname, plan.port));
        }
        for (Object item : workers) {
            Map<?, ?> worker = (Map<?, ?>) item;
            NodeInfo slot = slot(
                    (String) worker.get("node"), (String) worker.get("host"), number(worker.get("port")));
            for (Object executor : (List<?>) worker.get("executors")) {
                List<?> range = (List<?>) executor;
                place(number(range.get(0)), number(range.get(1)), slot);
            }
        }
    }

    private static int number(Object json) {
        return ((Number) json).intValue();
    }

    private NodeInfo slot(String node, String host, int port) {
        nodeToHost.put(node, host);
        return new NodeInfo(node, new HashSet<>(Set.of((long) port)));
    }

    private void place(int firstTask, int lastTask, NodeInfo slot) {
        for (int task = firstTask; task <= lastTask; task++) {
            taskToSlot.put(task, slot);
        }
    }
}
