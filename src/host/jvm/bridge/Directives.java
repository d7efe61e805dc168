package bora.bridge;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** What may change while the worker runs. Blobs go by their local names. */
final class Directives {
    final Map<String, String> credentials = new HashMap<>();
    final Map<String, String> logLevels = new HashMap<>();
    final Map<String, Long> blobVersions = new HashMap<>();
    final Map<String, Double> eventPercents = new HashMap<>();
    /** Empty if they say nothing of it. */
    final Map<?, ?> layout;

    Directives(byte[] text) {
        Map<?, ?> json = (Map<?, ?>) StormJson.parse(new String(text, StandardCharsets.UTF_8));
        member(json, "credentials").forEach((name, value) -> credentials.put((String) name, (String) value));
        member(json, "log_levels").forEach((name, value) -> logLevels.put((String) name, (String) value));
        member(json, "blobs")
                .forEach((name, value) -> blobVersions.put((String) name, ((Number) value).longValue()));
        member(json, "events")
                .forEach((name, value) -> eventPercents.put((String) name, ((Number) value).doubleValue()));
        layout = member(json, "layout");
    }

    private static Map<?, ?> member(Map<?, ?> json, String key) {
        return json.get(key) instanceof Map < ?, ? > map ? map : Map.of();
    }
}
