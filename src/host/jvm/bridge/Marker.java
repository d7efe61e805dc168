package bora.bridge;

import java.util.List;
import java.util.Map;

/**
 * Reads the field by which a bolt sheds load, for an engine that cannot read Java's values. The mark travels
 * before each tuple, as a double. This is the twin of triage_mark in triage.c.
 */
final class Marker {
    static final int BYTES = Double.BYTES;

    /** By the sender's stream: where the field is, or -1 if the bolt drops nothing from it. */
    private final int[] places;
    private final boolean keepsLowest;
    private final List<?> ranking;
    /** 0 unless it drops whole windows. */
    private final long windowSize;

    Marker(Map<?, ?> json) {
        places = ((List<?>) json.get("places"))
                         .stream()
                         .mapToInt(each -> ((Number) each).intValue())
                         .toArray();
        keepsLowest = (Boolean) json.get("keepsLowest");
        ranking = (List<?>) json.get("ranking");
        windowSize = ((Number) json.get("windowSize")).longValue();
    }

    double markOf(int stream, List<Object> values) {
        Object field =
                places[stream] >= 0 && places[stream] < values.size() ? values.get(places[stream]) : null;
        if (windowSize > 0) {
            return field instanceof Long whole ? Math.floorDiv(whole, windowSize)
                                               : Math.floor(numberOf(field) / windowSize);
        }
        if (ranking.isEmpty()) {
            return keepsLowest ? -numberOf(field) : numberOf(field);
        }
        int place = ranking.indexOf(field instanceof Enum<?> constant ? constant.name() : field);
        return place >= 0 ? -place : Double.NaN;
    }

    private static double numberOf(Object field) {
        if (field instanceof Boolean flag) {
            return flag ? 1 : 0;
        }
        return field instanceof Number number ? number.doubleValue() : Double.NaN;
    }
}
