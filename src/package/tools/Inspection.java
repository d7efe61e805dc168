package bora.tools;

import bora.bridge.MetricClasses;
import bora.bridge.ShellCommands;
import bora.bridge.UserCode;
import com.esotericsoftware.kryo.Serializer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.apache.storm.Config;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.hooks.ITaskHook;
import org.apache.storm.metric.IEventLogger;
import org.apache.storm.multilang.ISerializer;
import org.apache.storm.security.auth.IAutoCredentials;
import org.apache.storm.serialization.IKryoDecorator;
import org.apache.storm.serialization.IKryoFactory;
import org.apache.storm.state.StateProvider;

/**
 * Loads a topology's classes as a worker would, but starts none. It also finds the programs that they name.
 */
final class Inspection {
    /** The settings that name classes for the worker to instantiate. */
    private static final Map<String, Class<?>> ROLES =
            new TreeMap<>(Map.of(Config.TOPOLOGY_AUTO_TASK_HOOKS, ITaskHook.class,
                    Config.TOPOLOGY_KRYO_DECORATORS, IKryoDecorator.class, Config.TOPOLOGY_KRYO_FACTORY,
                    IKryoFactory.class, Config.TOPOLOGY_MULTILANG_SERIALIZER, ISerializer.class,
                    Config.TOPOLOGY_STATE_PROVIDER, StateProvider.class, Config.TOPOLOGY_AUTO_CREDENTIALS,
                    IAutoCredentials.class, Config.TOPOLOGY_EVENT_LOGGER_REGISTER, IEventLogger.class));

    private final Json request;
    private final Reply reply;
    private final UserCode code;
    private final Map<String, Object> commands = new HashMap<>();

    Inspection(Json request, Reply reply) {
        this.request = request;
        this.reply = reply;
        this.code = new UserCode(request.topology());
    }

    void run() {
        new TreeMap<>(code.topology.get_spouts())
                .forEach((id, spout) -> inspect(id, spout.get_spout_object(), spout.get_common()));
        new TreeMap<>(code.topology.get_bolts())
                .forEach((id, bolt) -> inspect(id, bolt.get_bolt_object(), bolt.get_common()));
        attempt(request.text("source"), "a worker cannot load a worker hook", code::newWorkerHooks);
        inspectConf(request.object("conf"), null);
        reply.put("commands", commands);
    }

    private void inspect(String id, ComponentObject object, ComponentCommon common) {
        String place = request.object("places").text(id);
        boolean isUnbuilt = object.is_set_serialized_java() && object.get_serialized_java().length == 0;
        if (!object.is_set_shell() && !isUnbuilt) {
            attempt(place, "a worker cannot load '" + id + "'",
                    () -> commands.put(id, commandOf(code.newComponent(id))));
        }
        common.get_inputs().forEach((stream, grouping) -> {
            if (grouping.is_set_custom_object()
                    || (grouping.is_set_custom_serialized() && grouping.get_custom_serialized().length > 0)) {
                attempt(place, "a worker cannot load the grouping of '" + id + "'",
                        () -> code.newGrouping(stream, id));
            }
        });
        inspectConf(Json.parse(common.get_json_conf()), place);
    }

    /** Null unless it starts a program from the resources folder, with the usual PATH. */
    private static Object commandOf(Object component) throws ReflectiveOperationException {
        List<Object> found = ShellCommands.find(component);
        boolean isUsual =
                found != null && !((List<?>) found.get(1)).contains("PATH") && (Boolean) found.get(2);
        return isUsual ? found.get(0) : null;
    }

    private void attempt(String place, String what, Callable<?> action) {
        attempt(true, place, what, action);
    }

    private void attempt(boolean isError, String place, String what, Callable<?> action) {
        try {
            action.call();
        } catch (Exception | LinkageError e) {
            reply.problem(isError, place, what + ": " + Causes.describe(e));
        }
    }

    private String placeOf(String key, String componentPlace) {
        String inFluxFile = request.object("definition").place("config." + key);
        return componentPlace != null ? componentPlace
                : inFluxFile != null  ? inFluxFile
                                      : request.text("source");
    }

    private void inspectConf(Json conf, String componentPlace) {
        ROLES.forEach((key, role) -> {
            for (Object name : conf.values(key)) {
                attempt(placeOf(key, componentPlace), key, () -> load(name, role).getDeclaredConstructor());
            }
        });

        for (MetricClasses.Problem problem : MetricClasses.check(conf.map())) {
            reply.problem(true, placeOf(problem.key(), componentPlace), problem.text());
        }

        String key = Config.TOPOLOGY_KRYO_REGISTER;
        String place = placeOf(key, componentPlace);
        boolean isError = !request.has("skipsMissingKryo");
        for (Object entry : conf.values(key)) {
            for (Object name : entry instanceof Map<?, ?> pairs ? pairs.keySet() : List.of(entry)) {
                Object serializer = Json.of(entry).map().get(name);
                attempt(isError, place, key, () -> load(name, Object.class));
                if (serializer != null) {
                    attempt(isError, place, key, () -> load(serializer, Serializer.class));
                }
            }
        }
    }

    private static Class<?> load(Object name, Class<?> role) throws ClassNotFoundException {
        Class<?> type = Class.forName(String.valueOf(name));
        if (!role.isAssignableFrom(type)) {
            throw new ClassCastException(name + " is not a " + role.getName());
        }
        return type;
    }
}
