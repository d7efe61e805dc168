package e2e.kit;

import java.util.Collection;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Writes ASCII-only JSON. Storm's own writer loses the infinities and lone surrogates that tests look for.
 */
public final class Json {
    private Json() {}

    public static String of(Object value) {
        if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        }
        if (value instanceof Collection) {
            return ((Collection<?>) value).stream().map(Json::of).collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof Map) {
            Map<?, ?> map = (Map<?, ?>) value;
            return map.keySet()
                    .stream()
                    .map(key -> quote(key) + ":" + of(map.get(key)))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        return quote(value);
    }

    private static String quote(Object value) {
        StringBuilder text = new StringBuilder("\"");
        for (char unit : String.valueOf(value).toCharArray()) {
            boolean plain = unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\';
            text.append(plain ? String.valueOf(unit) : String.format("\\u%04x", (int) unit));
        }
        return text.append('"').toString();
    }
}
