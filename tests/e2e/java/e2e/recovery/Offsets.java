package e2e.recovery;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.util.BitSet;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;

/** As a Kafka spout does, it starts from what it has committed: the size of a file beside the gate. */
public final class Offsets extends Numbers {
    private static final long serialVersionUID = 1L;

    private transient File committed;
    private transient BitSet acked;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        super.open(conf, context, collector);
        committed = new File(gate.getParent(), "committed");
        next = (int) committed.length();
        acked = new BitSet();
        acked.set(0, next);
    }

    @Override
    public void ack(Object id) {
        acked.set((Integer) id);
        try (RandomAccessFile file = new RandomAccessFile(committed, "rw")) {
            file.setLength(acked.nextClearBit(0));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void fail(Object id) {
        next = Math.min(next, (Integer) id);
    }
}
