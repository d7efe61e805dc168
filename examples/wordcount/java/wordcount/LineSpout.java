package wordcount;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Emits a file's lines. Once all are acked, every word has been counted, and it says so on END. */
final class LineSpout extends BaseRichSpout {
    static final String END = "end";
    private static final long serialVersionUID = 1L;

    private enum Phase { STARTING, READING, DRAINING, DONE }

    private final String path;
    private transient SpoutOutputCollector collector;
    private transient BufferedReader reader;
    private Phase phase = Phase.STARTING;
    private long emitted;
    private long acked;
    private long startNanos;

    LineSpout(String path) {
        this.path = path;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        // Its ack shows that Python is up, which keeps the interpreter's start out of the timing.
        collector.emit(new Values(""), emitted++);
    }

    @Override
    public void nextTuple() {
        try {
            if (phase == Phase.STARTING && acked == emitted) {
                reader = openText(path);
                startNanos = System.nanoTime();
                phase = Phase.READING;
            } else if (phase == Phase.READING) {
                emitLine();
            } else if (phase == Phase.DRAINING && acked == emitted) {
                collector.emit(END, new Values(System.nanoTime() - startNanos));
                phase = Phase.DONE;
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void emitLine() throws IOException {
        String line = reader.readLine();
        if (line == null) {
            reader.close();
            phase = Phase.DRAINING;
        } else {
            collector.emit(new Values(line), emitted++);
        }
    }

    /** UTF-16 if a byte order mark says so, else UTF-8. Invalid bytes become U+FFFD. */
    private static BufferedReader openText(String path) throws IOException {
        InputStream bytes = new BufferedInputStream(new FileInputStream(path));
        bytes.mark(2);
        int mark = bytes.read() << 8 | bytes.read();
        bytes.reset();
        boolean wide = mark == 0xFEFF || mark == 0xFFFE;
        return new BufferedReader(
                new InputStreamReader(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8));
    }

    @Override
    public void ack(Object id) {
        acked++;
    }

    /** Replaying a line could count some of its words twice. A new worker starts again from nothing. */
    @Override
    public void fail(Object id) {
        throw new IllegalStateException("line " + id + " failed, so the counts would be wrong");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("line"));
        declarer.declareStream(END, new Fields("nanos"));
    }
}
