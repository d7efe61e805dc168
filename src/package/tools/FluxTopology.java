package bora.tools;

import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.storm.Config;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.hooks.IWorkerHook;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.ComponentConfigurationDeclarer;
import org.apache.storm.topology.IBasicBolt;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.IStatefulBolt;
import org.apache.storm.topology.IWindowedBolt;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;

/**
 * Fills in the Java parts of the outline that flux_build.c made of a Flux definition. A part that fails stays
 * as it is in the outline, so that the rest can still be checked.
 */
final class FluxTopology {
    private final Json definition;
    private final StormTopology outline;
    private final Reply reply;
    private final Beans beans;
    private final TopologyBuilder builder = new TopologyBuilder();
    private final Map<String, Object> spouts = new HashMap<>();
    private final Map<String, Object> bolts = new HashMap<>();

    FluxTopology(Json request, Reply reply) {
        this.definition = request.object("definition");
        this.outline = request.topology();
        this.reply = reply;
        this.beans = new Beans(reply);
    }

    void build() {
        definition.objects("components").forEach(beans::addComponent);
        StormTopology topology = definition.has("topologySource") ? fromSource() : fromParts();
        if (topology != null) {
            reply.put("usesFlux", beans.usesFlux());
            reply.put("topology", Json.encode(topology));
        }
    }

    private StormTopology fromSource() {
        Json part = definition.object("topologySource");
        Object source = beans.make(part, Object.class);
        if (source == null) {
            return null;
        }
        String name = Objects.requireNonNullElse(part.text("methodName"), "getTopology");
        String failure = "expected a method StormTopology " + name + "(Map or Config)";
        for (Method method : source.getClass().getMethods()) {
            if (method.getName().equals(name)
                    && method.getReturnType() == StormTopology.class && method.getParameterCount() == 1
                    && method.getParameterTypes()[0].isAssignableFrom(Config.class)) {
                Config config = new Config();
                config.putAll(definition.object("config").map());
                try {
                    return Utils.addVersions(Objects.requireNonNull(
                            (StormTopology) method.invoke(source, config), "it returned null"));
                } catch (ReflectiveOperationException | NullPointerException e) {
                    failure = name + " failed: " + Causes.describe(e);
                    break;
                }
            }
        }
        reply.error(part.place("methodName"), source.getClass().getName() + ": " + failure);
        return null;
    }

    private StormTopology fromParts() {
        for (Json spout : definition.objects("spouts")) {
            if (!spout.has("shell")) {
                spouts.put(spout.text("id"), makeSerializable(spout, IRichSpout.class));
            }
        }
        makeBolts(false);
        // Checkpoints must pass through every bolt, and only Java can forward them.
        if (bolts.values().stream().anyMatch(FluxTopology::isStateful)) {
            makeBolts(true);
        }
        spouts.values().removeIf(Objects::isNull);
        bolts.values().removeIf(Objects::isNull);
        definition.objects("streams").forEach(this::makeGrouping);

        outline.get_spouts().forEach((id, spout) -> addSpout(id, spout.get_common()));
        bolts.forEach((id, bolt) -> addBolt(id, bolt, outline.get_bolts().get(id).get_common()));
        for (Json part : definition.objects("workerHooks")) {
            if (makeSerializable(part, IWorkerHook.class) instanceof IWorkerHook hook) {
                builder.addWorkerHook(hook);
            }
        }

        StormTopology topology = builder.createTopology();
        outline.get_spouts().keySet().removeAll(spouts.keySet());
        topology.get_spouts().putAll(outline.get_spouts());
        outline.get_bolts().forEach(topology.get_bolts()::putIfAbsent);
        return topology;
    }

    private Object makeSerializable(Json part, Class<?>... roles) {
        Object bean = beans.make(part, roles);
        try {
            Utils.javaSerialize(bean);
            return bean;
        } catch (RuntimeException | LinkageError e) {
            reply.error(part.place("className"),
                    "cannot send " + part.text("className") + ": " + Causes.describe(e));
            return null;
        }
    }

    private void makeBolts(boolean areShells) {
        for (Json bolt : definition.objects("bolts")) {
            if (bolt.has("shell") == areShells && outline.get_bolts().containsKey(bolt.text("id"))) {
                bolts.put(bolt.text("id"),
                        makeSerializable(bolt, IRichBolt.class, IBasicBolt.class, IWindowedBolt.class,
                                IStatefulBolt.class));
            }
        }
    }

    private void makeGrouping(Json stream) {
        Json part = stream.object("grouping");
        if (stream.has("broken") || !part.text("type").equals("CUSTOM")) {
            return;
        }
        String streamId = Objects.requireNonNullElse(part.text("streamId"), Utils.DEFAULT_STREAM_ID);
        ComponentCommon common = outline.get_bolts().get(stream.text("to")).get_common();
        Grouping grouping = common.get_inputs().get(new GlobalStreamId(stream.text("from"), streamId));
        Object custom = makeSerializable(part.object("customClass"), CustomStreamGrouping.class);
        if (custom != null && grouping.is_set_custom_serialized()) {
            grouping.set_custom_serialized(Utils.javaSerialize(custom));
        }
    }

    /** The builder must know every spout's id to wire checkpoints, so the others get a stand-in. */
    private void addSpout(String id, ComponentCommon common) {
        if (spouts.get(id) instanceof IRichSpout spout) {
            configure(builder.setSpout(id, spout, common.get_parallelism_hint()), common);
        } else {
            builder.setSpout(id, () -> null);
        }
    }

    /** Flux takes a bolt for the first kind that it is, in this order. */
    private static boolean isStateful(Object bolt) {
        return bolt instanceof IStatefulBolt
                && !(bolt instanceof IRichBolt || bolt instanceof IBasicBolt
                        || bolt instanceof IWindowedBolt);
    }

    private void addBolt(String id, Object bolt, ComponentCommon common) {
        int hint = common.get_parallelism_hint();
        BoltDeclarer declarer;
        if (bolt instanceof IRichBolt rich) {
            declarer = builder.setBolt(id, rich, hint);
        } else if (bolt instanceof IBasicBolt basic) {
            declarer = builder.setBolt(id, basic, hint);
        } else if (bolt instanceof IWindowedBolt windowed) {
            declarer = builder.setBolt(id, windowed, hint);
        } else {
            declarer = builder.setBolt(id, (IStatefulBolt<?>) bolt, hint);
        }
        configure(declarer, common);
        common.get_inputs().forEach(declarer::grouping);
    }

    /** Adds the outline's tasks and loads to what the component itself asks for. */
    private static void configure(ComponentConfigurationDeclarer<?> declarer, ComponentCommon common) {
        Map<String, Object> conf = Json.parse(common.get_json_conf()).map();
        conf.remove(Config.TOPOLOGY_KRYO_REGISTER); // a shell bolt's, which its wrapper has as well
        Json resources = Json.of(conf.remove(Config.TOPOLOGY_COMPONENT_RESOURCES_MAP));
        resources.map().forEach((name, amount) -> declarer.addResource(name, (Number) amount));
        declarer.addConfigurations(conf);
    }
}
