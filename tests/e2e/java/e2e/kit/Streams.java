package e2e.kit;

import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;

/** A component's output streams, as a value. */
public final class Streams implements Serializable {
    private static final long serialVersionUID = 1L;

    private final HashMap<String, Fields> fieldsByStream = new HashMap<>();
    private final HashSet<String> directStreams = new HashSet<>();

    private Streams() {}

    public static Streams none() {
        return new Streams();
    }

    public static Streams of(String... fields) {
        return none().and("default", fields);
    }

    public Streams and(String stream, String... fields) {
        fieldsByStream.put(stream, new Fields(fields));
        return this;
    }

    public Streams andDirect(String stream, String... fields) {
        directStreams.add(stream);
        return and(stream, fields);
    }

    public void declareTo(OutputFieldsDeclarer declarer) {
        fieldsByStream.forEach(
                (stream, fields) -> declarer.declareStream(stream, directStreams.contains(stream), fields));
    }
}
