package e2e.kit.trident;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/**
 * The log that Trident's test spouts read. Record n is (n, its word). The log starts with e2e.length records,
 * and feed.py makes it longer.
 */
public final class Feed {
    public static final Fields FIELDS = new Fields("n", "word");
    public static final int BATCH = 100;
    private static final List<String> WORDS = List.of("a", "b", "a", "c", "d", "a", "b", "e", "é", "a");

    private final Path lengthFile;
    private final long firstLength;

    public Feed(Map<String, Object> conf) {
        lengthFile = Path.of((String) conf.get("e2e.directory"), "length");
        firstLength = ((Number) conf.get("e2e.length")).longValue();
    }

    public static Values record(long n) {
        return new Values(n, WORDS.get((int) (n % WORDS.size())));
    }

    public long length() {
        try {
            return Files.exists(lengthFile) ? Long.parseLong(Files.readString(lengthFile)) : firstLength;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A range is a list of its start and its end, since Trident stores it as JSON. Null is an empty one. */
    static List<Number> rangeAfter(List<Number> last, long size, long limit) {
        long start = last != null ? last.get(1).longValue() : 0;
        return new ArrayList<>(List.of(start, Math.min(start + size, limit)));
    }
}
