package bora.bridge;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.ShellBolt;

/** Recognizes the ShellBolt and ShellSpout subclasses that only name a program, so that C can drive it. */
public final class ShellCommands {
    private ShellCommands() {}

    /** The command line, the environment as name, value, ..., and whether to run in resources/; or null. */
    public static List<Object> find(Object component) throws ReflectiveOperationException {
        boolean isBolt = component instanceof ShellBolt;
        Class<?> base = isBolt ? ShellBolt.class : ShellSpout.class;
        if (!base.isInstance(component) || component instanceof ICredentialsListener
                || overridesAny(component, base, isBolt ? IBolt.class : ISpout.class)) {
            return null;
        }
        String[] command = (String[]) read(component, base, "command");
        if (command == null || command.length == 0 || Arrays.asList(command).contains(null)) {
            throw new IllegalArgumentException("it names no program: pass one to its constructor");
        }
        List<String> environment = new ArrayList<>();
        for (Map.Entry<?, ?> variable : ((Map<?, ?>) read(component, base, "env")).entrySet()) {
            environment.add(String.valueOf(variable.getKey()));
            environment.add(String.valueOf(variable.getValue()));
        }
        return List.of(List.of(command), environment, read(component, base, "changeDirectory"));
    }

    private static boolean overridesAny(Object component, Class<?> base, Class<?> role)
            throws NoSuchMethodException {
        for (Method method : role.getMethods()) {
            if (component.getClass()
                            .getMethod(method.getName(), method.getParameterTypes())
                            .getDeclaringClass()
                    != base) {
                return true;
            }
        }
        return false;
    }

    private static Object read(Object component, Class<?> base, String name)
            throws ReflectiveOperationException {
        Field field = base.getDeclaredField(name);
        field.setAccessible(true);
        return field.get(component);
    }
}
