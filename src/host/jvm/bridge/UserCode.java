package bora.bridge;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.ObjectStreamConstants;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.hooks.IWorkerHook;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.utils.Utils;

/** Makes the user's objects from the stored topology. */
public final class UserCode {
    public final StormTopology topology;

    /** An instance that was made to be looked at becomes a task's, so that none is made in vain. */
    private final Map<String, Object> previewed = new ConcurrentHashMap<>();

    UserCode(String codeFile) throws IOException {
        this(Utils.thriftDeserialize(
                StormTopology.class, Utils.gunzip(Files.readAllBytes(Path.of(codeFile)))));
    }

    public UserCode(StormTopology topology) {
        this.topology = topology;
    }

    Object preview(String component) throws ReflectiveOperationException {
        Object instance = newComponent(component);
        previewed.put(component, instance);
        return instance;
    }

    /** Tells by the name of its class, and so runs none of a component's code. */
    boolean mayBeShell(String component) {
        ComponentObject code = codeOf(component);
        try {
            String name = code.is_set_java_object() ? code.get_java_object().get_full_class_name()
                                                    : serializedClass(code.get_serialized_java());
            Class<?> type = Class.forName(name, false, getClass().getClassLoader());
            return ShellBolt.class.isAssignableFrom(type) || ShellSpout.class.isAssignableFrom(type);
        } catch (IOException | ClassNotFoundException | LinkageError e) {
            return false; // the workers that run it will report this
        }
    }

    private ComponentObject codeOf(String component) {
        return topology.get_spouts().containsKey(component)
                ? topology.get_spouts().get(component).get_spout_object()
                : topology.get_bolts().get(component).get_bolt_object();
    }

    private static String serializedClass(byte[] serialized) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(serialized));
        in.readInt(); // the stream's magic number and version
        if (in.read() != ObjectStreamConstants.TC_OBJECT || in.read() != ObjectStreamConstants.TC_CLASSDESC) {
            throw new IOException("not an object of a named class");
        }
        return in.readUTF();
    }

    /** An ISpout or an IBolt, whichever the component is. */
    public Object newComponent(String component) throws ReflectiveOperationException {
        Object seen = previewed.remove(component);
        if (seen != null) {
            return seen;
        }
        boolean isSpout = topology.get_spouts().containsKey(component);
        ComponentObject code = codeOf(component);
        if (code.is_set_shell()) {
            return isSpout ? new ShellSpout(code.get_shell()) : new ShellBolt(code.get_shell());
        }
        Object instance = code.is_set_java_object()
                ? construct(code.get_java_object())
                : StoredObjects.read(code.get_serialized_java(), Object.class);
        Class<?> role = isSpout ? ISpout.class : IBolt.class;
        if (!role.isInstance(instance)) {
            throw new ClassCastException(
                    instance.getClass().getName() + " does not implement " + role.getName());
        }
        return instance;
    }

    public CustomStreamGrouping newGrouping(GlobalStreamId stream, String subscriber)
            throws ReflectiveOperationException {
        Grouping grouping = topology.get_bolts().get(subscriber).get_common().get_inputs().get(stream);
        return grouping.is_set_custom_object()
                ? (CustomStreamGrouping) construct(grouping.get_custom_object())
                : StoredObjects.read(grouping.get_custom_serialized(), CustomStreamGrouping.class);
    }

    public List<IWorkerHook> newWorkerHooks() throws ClassNotFoundException {
        List<IWorkerHook> hooks = new ArrayList<>();
        if (topology.is_set_worker_hooks()) {
            for (ByteBuffer hook : topology.get_worker_hooks()) {
                hooks.add(StoredObjects.read(Utils.toByteArray(hook), IWorkerHook.class));
            }
        }
        return hooks;
    }

    /**
     * Takes the constructor with the arguments' exact boxed types, as Storm does, but does not hide a
     * failure.
     */
    private static Object construct(JavaObject recipe) throws ReflectiveOperationException {
        int count = recipe.get_args_list_size();
        Object[] arguments = new Object[count];
        Class<?>[] types = new Class<?>[count];
        for (int i = 0; i < count; i++) {
            arguments[i] = recipe.get_args_list().get(i).getFieldValue();
            types[i] = arguments[i] instanceof ByteBuffer ? ByteBuffer.class : arguments[i].getClass();
        }
        try {
            return Class.forName(recipe.get_full_class_name()).getConstructor(types).newInstance(arguments);
        } catch (InvocationTargetException e) {
            throw new IllegalStateException(
                    "the constructor of " + recipe.get_full_class_name() + " failed", e.getCause());
        }
    }
}
