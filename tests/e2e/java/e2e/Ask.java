package e2e;

import e2e.kit.Json;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ExecutorInfo;
import org.apache.storm.generated.ExecutorSummary;
import org.apache.storm.generated.LogLevel;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Usage: Ask QUESTION NAME. Prints, as JSON, what Nimbus tells Storm's client and no command shows. */
public final class Ask {
    private Ask() {}

    public static void main(String[] args) throws Exception {
        NimbusClient.withConfiguredClient(
                nimbus -> System.out.println("answer: " + Json.of(answer(nimbus, args[0], args[1]))));
    }

    private static Object answer(Nimbus.Iface nimbus, String question, String name) throws Exception {
        if (question.equals("history")) {
            return nimbus.getTopologyHistory(null).get_topo_ids();
        }
        String id = nimbus.getTopologySummaryByName(name).get_id();
        Map<String, Object> conf = Utils.parseJson(nimbus.getTopologyConf(id));
        return switch (question) {
            case "conf" -> conf;
            case "executors" -> executors(nimbus.getTopologyInfo(id).get_executors());
            case "log-levels" -> levels(nimbus.getLogConfig(id).get_named_logger_level());
            case "component-confs" -> confs(nimbus.getUserTopology(id));
            case "wiring" -> wiring(nimbus.getTopology(id));
            case "storms-wiring" -> wiring(StormCommon.systemTopology(conf, nimbus.getUserTopology(id)));
            default -> throw new IllegalArgumentException(question);
        };
    }

    private static Object executors(List<ExecutorSummary> executors) {
        Map<String, Object> components = new TreeMap<>();
        for (ExecutorSummary executor : executors) {
            ExecutorInfo tasks = executor.get_executor_info();
            components.put(tasks.get_task_start() + "-" + tasks.get_task_end(), executor.get_component_id());
        }
        return components;
    }

    private static Object levels(Map<String, LogLevel> loggers) {
        Map<String, Object> levels = new TreeMap<>();
        if (loggers != null) {
            loggers.forEach((logger, level)
                                    -> levels.put(logger,
                                            List.of(level.get_target_log_level(),
                                                    level.is_set_reset_log_level_timeout_epoch())));
        }
        return levels;
    }

    private static Object confs(StormTopology topology) {
        Map<String, Object> confs = new TreeMap<>();
        StormCommon.allComponents(topology).forEach(
                (id, component) -> confs.put(id, StormCommon.componentConf(component)));
        return confs;
    }

    private static Object wiring(StormTopology topology) {
        Map<String, Object> wiring = new TreeMap<>();
        for (Map.Entry<String, Object> component : StormCommon.allComponents(topology).entrySet()) {
            ComponentCommon common = StormCommon.getComponentCommon(component.getValue());
            TreeSet<String> parts = new TreeSet<>();
            common.get_inputs().forEach((source, grouping) -> parts.add(source + " " + grouping));
            common.get_streams().forEach((id, stream) -> parts.add(id + " " + stream));
            parts.add("hint " + common.get_parallelism_hint());
            wiring.put(component.getKey(), List.copyOf(parts));
        }
        return wiring;
    }
}
