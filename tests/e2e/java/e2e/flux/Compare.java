package e2e.flux;

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.TopologySummary;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/**
 * Usage: OUTPUT PROPERTIES FILE... Submits each file with Storm's own Flux, then writes every topology that
 * the master holds to OUTPUT, as JSON by name.
 */
public final class Compare {
    private Compare() {}

    public static void main(String[] args) throws Exception {
        for (String file : List.of(args).subList(2, args.length)) {
            Class.forName("org.apache.storm.flux.Flux")
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) new String[] {"--env-filter", "--filter", args[1], file});
        }
        Map<String, Object> topologies = new HashMap<>();
        NimbusClient.withConfiguredClient(nimbus -> {
            for (TopologySummary summary : nimbus.getTopologySummaries()) {
                topologies.put(summary.get_name(), describe(nimbus, summary.get_id()));
            }
        });
        Files.writeString(Path.of(args[0]), JSONValue.toJSONString(topologies));
    }

    private static Object describe(Nimbus.Iface nimbus, String id) throws Exception {
        StormTopology topology = nimbus.getUserTopology(id);
        Map<String, Object> spouts = new HashMap<>();
        Map<String, Object> bolts = new HashMap<>();
        topology.get_spouts().forEach(
                (name, one) -> spouts.put(name, describe(one.get_spout_object(), one.get_common())));
        topology.get_bolts().forEach(
                (name, one) -> bolts.put(name, describe(one.get_bolt_object(), one.get_common())));
        List<String> hooks = new ArrayList<>();
        for (ByteBuffer hook : Utils.OR(topology.get_worker_hooks(), List.<ByteBuffer>of())) {
            hooks.add(Base64.getEncoder().encodeToString(Utils.toByteArray(hook)));
        }
        return Map.of("spouts", spouts, "bolts", bolts, "hooks", hooks, "conf",
                JSONValue.parse(nimbus.getTopologyConf(id)));
    }

    private static Object describe(ComponentObject code, ComponentCommon common) {
        Map<String, Object> inputs = new HashMap<>();
        Map<String, Object> streams = new HashMap<>();
        common.get_inputs().forEach(
                (id, grouping)
                        -> inputs.put(id.get_componentId() + "/" + id.get_streamId(),
                                Base64.getEncoder().encodeToString(Utils.thriftSerialize(grouping))));
        common.get_streams().forEach((id, stream) -> streams.put(id, stream.toString()));
        return Map.of("code", describe(code), "inputs", inputs, "streams", streams, "parallelism",
                common.get_parallelism_hint(), "conf", JSONValue.parse(common.get_json_conf()));
    }

    /** A command's words, or else the serialized object. */
    private static Object describe(ComponentObject code) {
        if (code.is_set_shell()) {
            return List.of(code.get_shell().get_execution_command(), code.get_shell().get_script());
        }
        Object instance = Utils.javaDeserialize(code.get_serialized_java(), Object.class);
        if (!instance.getClass().getSimpleName().startsWith("FluxShell")) {
            return Base64.getEncoder().encodeToString(code.get_serialized_java());
        }
        try {
            Field command = instance.getClass().getSuperclass().getDeclaredField("command");
            command.setAccessible(true);
            return List.of((String[]) command.get(instance));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
