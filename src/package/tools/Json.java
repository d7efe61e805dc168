package bora.tools;

import bora.bridge.StormJson;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** A JSON object from `bora`, whose values have the classes that SnakeYAML would have given them. */
record Json(Map<String, Object> map) {
    static Json parse(String text) {
        return of(text == null ? null : plain(StormJson.parseInOrder(text)));
    }

    /** An empty one for anything but a map. */
    @SuppressWarnings("unchecked")
    static Json of(Object value) {
        return new Json(value instanceof Map ? (Map<String, Object>) value : new LinkedHashMap<>());
    }

    private static Object plain(Object value) {
        if (value instanceof Map<?, ?> given) {
            Map<Object, Object> map = new LinkedHashMap<>();
            given.forEach((key, member) -> map.put(key, plain(member)));
            return map;
        }
        if (value instanceof List<?> given) {
            List<Object> list = new ArrayList<>();
            given.forEach(item -> list.add(plain(item)));
            return list;
        }
        if (value instanceof Long number && number == number.intValue()) {
            return number.intValue();
        }
        return value instanceof BigDecimal decimal ? (Object) decimal.doubleValue() : value;
    }

    static String encode(StormTopology topology) {
        return Base64.getEncoder().encodeToString(Utils.thriftSerialize(topology));
    }

    StormTopology topology() {
        return Utils.thriftDeserialize(StormTopology.class, Base64.getDecoder().decode(text("topology")));
    }

    boolean has(String key) {
        return map.get(key) != null;
    }

    String text(String key) {
        return (String) map.get(key);
    }

    Json object(String key) {
        return of(map.get(key));
    }

    /** Null is an empty list, and anything but a list is a list of one. */
    List<?> values(String key) {
        Object value = map.get(key);
        return value instanceof List<?> list ? list : value == null ? List.of() : List.of(value);
    }

    List<Json> objects(String key) {
        return values(key).stream().map(Json::of).toList();
    }

    /** Where a key of a Flux definition was written, or else the map: see flux_schema.h. */
    String place(String key) {
        return text(has("@" + key) ? "@" + key : "@");
    }
}
