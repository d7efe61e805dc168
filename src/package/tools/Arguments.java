package bora.tools;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Fits YAML's values to Java's parameters. */
enum Arguments {
    /** Flux's own rules: any number for any other, a name for an enum's constant, and a list for an array. */
    STRICT,

    /**
     * Tried where Flux would fail: a quoted number or boolean, a number for text, a value for a list of one.
     */
    LENIENT;

    private static final Map<Class<?>, Function<Number, Object>> NUMBERS = Map.of(Byte.class,
            Number::byteValue, Short.class, Number::shortValue, Integer.class, Number::intValue, Long.class,
            Number::longValue, Float.class, Number::floatValue, Double.class, Number::doubleValue);

    /** Null if they do not fit. */
    Object[] fit(List<?> values, Class<?>[] types) {
        if (values.size() != types.length) {
            return null;
        }
        Object[] fitted = new Object[types.length];
        Arrays.setAll(fitted, i -> fit(values.get(i), types[i]));
        return Arrays.asList(fitted).contains(null) ? null : fitted;
    }

    /** Null if it does not fit. */
    Object fit(Object value, Class<?> type) {
        Class<?> boxed = MethodType.methodType(type).wrap().returnType();
        if (value == null || boxed.isInstance(value)) {
            return value;
        }
        if (value instanceof Number number && NUMBERS.containsKey(boxed)) {
            return NUMBERS.get(boxed).apply(number);
        }
        if (value instanceof String && type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .filter(constant -> ((Enum<?>) constant).name().equals(value))
                    .findFirst()
                    .orElse(null);
        }
        if (value instanceof List<?> list && type.isArray()) {
            return toArray(list, type.getComponentType());
        }
        return this == LENIENT && !(value instanceof List) ? stretch(value, boxed) : null;
    }

    private Object toArray(List<?> list, Class<?> itemType) {
        Object array = Array.newInstance(itemType, list.size());
        for (int i = 0; i < list.size(); i++) {
            Object item = fit(list.get(i), itemType);
            if (item == null && (list.get(i) != null || itemType.isPrimitive())) {
                return null;
            }
            Array.set(array, i, item);
        }
        return array;
    }

    private Object stretch(Object value, Class<?> type) {
        if (type.isArray() || type.isAssignableFrom(ArrayList.class)) {
            return fit(new ArrayList<>(List.of(value)), type);
        }
        if (!(value instanceof String text)) {
            return type == String.class && (value instanceof Integer || value instanceof Long)
                    ? value.toString()
                    : null;
        }
        if (type == Boolean.class) {
            return text.matches("(?i)true|yes|on|false|no|off") ? text.matches("(?i)true|yes|on") : null;
        }
        if (type == Character.class) {
            return text.length() == 1 ? text.charAt(0) : null;
        }
        if (!text.matches("[-+]?\\d+(\\.\\d+)?")) {
            return null;
        }
        BigDecimal exact = new BigDecimal(text);
        Object number = fit(type == Number.class ? plainNumber(exact) : exact, type);
        boolean mustBeExact = number != null && type != Float.class && type != Double.class;
        return mustBeExact && new BigDecimal(number.toString()).compareTo(exact) != 0 ? null : number;
    }

    private static Number plainNumber(BigDecimal exact) {
        return exact.scale() > 0 ? (Number) exact.doubleValue() : (Number) exact.longValue();
    }
}
