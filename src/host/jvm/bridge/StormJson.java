package bora.bridge;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The JSON library that the user's Storm hides in its jars: json-simple up to 2.5, and json-smart since.
 * Users' code can tell them apart, by the classes of lists and maps and by whether a small number is a Long
 * or an Integer, so settings and multilang values must come from the same one as on Storm.
 */
public final class StormJson {
    private static final String SMART = "org.apache.storm.shade.net.minidev.json.";
    private static final String SIMPLE = "org.apache.storm.shade.org.json.simple.";

    private static final boolean IS_SMART = StormApi.hasClass(SMART + "JSONValue");

    /** Never filled. Cloning makes more of their classes without reflection. */
    private static final ArrayList<?> LIST;
    private static final HashMap<?, ?> MAP;
    private static final MethodHandle PARSE;
    private static final MethodHandle WRITE;

    static {
        try {
            LIST = (ArrayList<?>) type("JSONArray").getConstructor().newInstance();
            MAP = (HashMap<?, ?>) type("JSONObject").getConstructor().newInstance();
            PARSE = function("parse", Object.class, String.class);
            WRITE = function("toJSONString", String.class, Object.class);
        } catch (ReflectiveOperationException e) {
            throw unusable(e);
        }
    }

    private StormJson() {}

    /** Null if the text is not JSON: an exception would quote it, and it may hold credentials. */
    public static Object parse(String text) {
        try {
            return (Object) PARSE.invokeExact(text);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw unusable(e);
        }
    }

    /** Like parse, but each map keeps the order of the text. It is slow. */
    public static Object parseInOrder(String text) {
        try {
            if (IS_SMART) {
                return type("JSONValue").getMethod("parseKeepingOrder", String.class).invoke(null, text);
            }
            Class<?> parser = type("parser.JSONParser");
            Class<?> factory = type("parser.ContainerFactory");
            Object ordered = Proxy.newProxyInstance(factory.getClassLoader(), new Class<?>[] {factory},
                    (proxy, method, none)
                            -> method.getReturnType() == Map.class ? new LinkedHashMap<>()
                                                                   : new ArrayList<>());
            return parser.getMethod("parse", String.class, factory)
                    .invoke(parser.getConstructor().newInstance(), text, ordered);
        } catch (InvocationTargetException e) {
            return null;
        } catch (ReflectiveOperationException e) {
            throw unusable(e);
        }
    }

    public static String write(Object value) {
        try {
            return (String) WRITE.invokeExact(value);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw unusable(e);
        }
    }

    /** In the class that parse would have given it. */
    static Number number(int value) {
        return IS_SMART ? (Number) Integer.valueOf(value) : (Number) Long.valueOf(value);
    }

    static Number number(BigDecimal value) {
        return IS_SMART ? value : (Number) Double.valueOf(value.doubleValue());
    }

    @SuppressWarnings("unchecked")
    static List<Object> newList(int capacity) {
        ArrayList<Object> list = (ArrayList<Object>) LIST.clone();
        list.ensureCapacity(capacity);
        return list;
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> newMap() {
        return (Map<String, Object>) MAP.clone();
    }

    private static Class<?> type(String name) throws ClassNotFoundException {
        return Class.forName((IS_SMART ? SMART : SIMPLE) + name);
    }

    private static MethodHandle function(String name, Class<?> result, Class<?> parameter)
            throws ReflectiveOperationException {
        return MethodHandles.lookup().findStatic(
                type("JSONValue"), name, MethodType.methodType(result, parameter));
    }

    private static IllegalStateException unusable(Throwable cause) {
        return new IllegalStateException(
                "cannot use the JSON library in storm-shaded-deps: it must be the jar that belongs to "
                        + "storm-client. " + cause,
                cause);
    }
}
