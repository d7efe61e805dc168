package bora.tools;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes the objects that a Flux definition describes. */
final class Beans {
    /** The definition is at fault. Without a message, it is only because of a fault that is known already. */
    private static final class Fault extends Exception {
        private static final long serialVersionUID = 1;
        final String place;

        Fault(String place, String message) {
            super(message);
            this.place = place;
        }
    }

    private final Reply reply;
    private final Map<String, Object> components = new HashMap<>();
    private boolean usesFlux;

    Beans(Reply reply) {
        this.reply = reply;
    }

    /** Whether any of Flux's own classes was used, which the workers will then need. */
    boolean usesFlux() {
        return usesFlux;
    }

    void addComponent(Json definition) {
        components.put(definition.text("id"), make(definition, Object.class));
    }

    /** An instance of one of `roles`, or null once the reply says why not. */
    Object make(Json definition, Class<?>... roles) {
        if (definition.has("broken")) {
            return null;
        }
        try {
            Object bean = instantiate(definition);
            if (Stream.of(roles).noneMatch(role -> role.isInstance(bean))) {
                throw new Fault(definition.place("className"),
                        "className: expected an " + join(Stream.of(roles).map(Class::getSimpleName), " or ")
                                + ", found " + bean.getClass().getName());
            }
            for (Json property : definition.objects("properties")) {
                setProperty(bean, property);
            }
            for (Json method : definition.objects("configMethods")) {
                call(bean.getClass(), bean, method.text("name"), resolve(method.values("args")),
                        method.place(""));
            }
            return bean;
        } catch (Fault fault) {
            if (fault.getMessage() != null) {
                reply.error(fault.place, fault.getMessage());
            }
        } catch (ReflectiveOperationException | LinkageError e) {
            reply.error(definition.place("className"), "className: " + Causes.describe(e));
        }
        return null;
    }

    private Object instantiate(Json definition) throws Fault, ClassNotFoundException {
        Class<?> type = Class.forName(definition.text("className"));
        usesFlux |= type.getName().startsWith("org.apache.storm.flux.");
        List<Object> arguments = resolve(definition.values("constructorArgs"));
        if (!arguments.isEmpty() || !definition.has("factory")) {
            List<Executable> constructors = List.of(type.getDeclaredConstructors());
            return invoke(constructors, null, arguments, "the constructor of " + type.getName(),
                    definition.place("constructorArgs"));
        }
        String place = definition.place("factory");
        Object made = call(
                type, null, definition.text("factory"), resolve(definition.values("factoryArgs")), place);
        if (made == null) {
            throw new Fault(place, "factory: " + definition.text("factory") + " returned nothing");
        }
        return made;
    }

    private void setProperty(Object bean, Json property) throws Fault, IllegalAccessException {
        String name = property.text("name");
        Object value = property.has("ref") ? component(property.text("ref")) : property.map().get("value");
        String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
        List<Executable> setters = methods(bean.getClass(), setter, false);
        Collections.reverse(setters); // Flux takes the first of these that fits
        Field field = Stream.of(bean.getClass().getFields())
                              .filter(candidate -> candidate.getName().equals(name))
                              .findFirst()
                              .orElse(null);
        Object forField = field != null ? Arguments.LENIENT.fit(value, field.getType()) : null;
        if (forField != null && choose(setters, List.of(value), Arguments.STRICT) == null) {
            field.set(bean, forField);
        } else if (!setters.isEmpty()) {
            invoke(setters, bean, List.of(value), bean.getClass().getName() + "." + setter,
                    property.place(""));
        } else if (field != null) {
            throw new Fault(property.place(""),
                    name + ": expected " + field.getType().getSimpleName() + ", found " + show(value));
        } else {
            throw new Fault(property.place(""),
                    bean.getClass().getName() + " has no public method " + setter + " or field " + name
                            + offer(bean.getClass(), "set", false));
        }
    }

    /** A static method if there is no `target`. */
    private static Object call(
            Class<?> type, Object target, String name, List<Object> arguments, String place) throws Fault {
        List<Executable> candidates = methods(type, name, target == null);
        if (candidates.isEmpty()) {
            throw new Fault(place,
                    type.getName() + " has no public " + (target == null ? "static " : "") + "method " + name
                            + offer(type, name.substring(0, Math.min(3, name.length())), target == null));
        }
        return invoke(candidates, target, arguments, type.getName() + "." + name, place);
    }

    private static Stream<Method> methods(Class<?> type, boolean mustBeStatic) {
        return Stream.of(type.getMethods())
                .filter(method -> !mustBeStatic || Modifier.isStatic(method.getModifiers()));
    }

    private static List<Executable> methods(Class<?> type, String name, boolean mustBeStatic) {
        return methods(type, mustBeStatic)
                .filter(method -> method.getName().equals(name))
                .collect(Collectors.toCollection(ArrayList::new));
    }

    private static String offer(Class<?> type, String prefix, boolean mustBeStatic) {
        Stream<String> names = methods(type, mustBeStatic).map(Method::getName);
        String alike = join(names.filter(name -> name.startsWith(prefix)).distinct().sorted(), ", ");
        return alike.isEmpty() ? "" : ": choose from " + alike;
    }

    /** The last that fits, as in Flux, which would however fail on one that is not public. */
    private static Executable choose(List<Executable> candidates, List<Object> arguments, Arguments rules) {
        Executable chosen = null;
        for (Executable candidate : candidates) {
            if (Modifier.isPublic(candidate.getModifiers())
                    && rules.fit(arguments, candidate.getParameterTypes()) != null) {
                chosen = candidate;
            }
        }
        return chosen;
    }

    private static Object invoke(List<Executable> candidates, Object target, List<Object> arguments,
            String what, String place) throws Fault {
        for (Arguments rules : Arguments.values()) {
            Executable chosen = choose(candidates, arguments, rules);
            if (chosen == null) {
                continue;
            }
            Object[] fitted = rules.fit(arguments, chosen.getParameterTypes());
            try {
                return chosen instanceof Method method ? method.invoke(target, fitted)
                                                       : ((Constructor<?>) chosen).newInstance(fitted);
            } catch (ReflectiveOperationException e) {
                throw new Fault(place, what + " failed: " + Causes.describe(e));
            }
        }
        Stream<Executable> usable = candidates.stream().filter(one -> Modifier.isPublic(one.getModifiers()));
        String expected = join(usable.map(Beans::signature).distinct().sorted(), " or ");
        throw new Fault(place,
                expected.isEmpty() ? what + " is not public: make it so, or name a factory"
                                   : what + ": expected " + expected + ", found ("
                                + join(arguments.stream().map(Beans::show), ", ") + ")");
    }

    private static String signature(Executable executable) {
        Stream<String> types = Stream.of(executable.getParameterTypes())
                                       .map(type
                                               -> type.isEnum() ? Arrays.toString(type.getEnumConstants())
                                                                : type.getSimpleName());
        return "(" + join(types, ", ") + ")";
    }

    /** Only the classes, since an argument may well be a password. */
    private static String show(Object value) {
        return value instanceof List   ? "List"
                : value instanceof Map ? "Map"
                                       : value.getClass().getSimpleName();
    }

    private static String join(Stream<String> words, String separator) {
        return words.collect(Collectors.joining(separator));
    }

    private Object component(String id) throws Fault {
        Object component = components.get(id);
        if (component == null) {
            throw new Fault(null, null);
        }
        return component;
    }

    private List<Object> resolve(List<?> arguments) throws Fault {
        List<Object> values = new ArrayList<>();
        for (Object argument : arguments) {
            Json reference = Json.of(argument);
            if (reference.map().size() == 1 && reference.has("ref")) {
                values.add(component(reference.text("ref")));
            } else if (reference.map().size() == 1 && reference.has("reflist")) {
                List<Object> list = new ArrayList<>();
                for (Object id : reference.values("reflist")) {
                    list.add(components.containsKey(id) ? component((String) id) : null);
                }
                values.add(list);
            } else {
                values.add(argument);
            }
        }
        return values;
    }
}
