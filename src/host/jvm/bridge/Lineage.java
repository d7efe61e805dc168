package bora.bridge;

import com.esotericsoftware.kryo.io.Output;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.storm.tuple.MessageId;

/**
 * A tuple's place in its trees. Unlike Storm's MessageId it needs no map. It rides in a stock TupleImpl, so
 * it survives when user code copies the tuple.
 */
final class Lineage extends MessageId {
    /** 0 for a tuple in several trees. */
    final long root;
    final long edge;
    /** These two are guarded by the lock of the receiving task's outbox. */
    boolean acked;
    boolean failed;

    /** Root, edge, root, edge, and so on. Null for a tuple in one tree. */
    private final long[] several;

    private Lineage(long root, long edge, long[] several) {
        super(null);
        this.root = root;
        this.edge = edge;
        this.several = several;
    }

    /** For the tuple at {@code index} in this thread's turn, from the first two longs of its row. */
    static MessageId ofRow(long root, long edge, int index) {
        if (root != 0) {
            return new Lineage(root, edge, null);
        }
        return edge == 0 ? MessageId.makeUnanchored() : new Lineage(0, 0, Engine.anchors(index));
    }

    /** Without the lock, a late answer is "no". */
    boolean isSettled() {
        return acked || failed;
    }

    /** Each root and its edge, not to be changed. A tuple that was read back from state has Storm's class. */
    static long[] pairsOf(MessageId id) {
        if (id instanceof Lineage ours) {
            return ours.several != null ? ours.several : new long[] {ours.root, ours.edge};
        }
        return id.getAnchorsToIds()
                .entrySet()
                .stream()
                .flatMapToLong(anchor -> LongStream.of(anchor.getKey(), anchor.getValue()))
                .toArray();
    }

    @Override
    public Map<Long, Long> getAnchorsToIds() {
        long[] pairs = pairsOf(this);
        Map<Long, Long> edges = new HashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            edges.put(pairs[i], pairs[i + 1]);
        }
        return edges;
    }

    @Override
    public Set<Long> getAnchors() {
        return getAnchorsToIds().keySet();
    }

    @Override
    public void serialize(Output out) throws IOException {
        MessageId.makeId(getAnchorsToIds()).serialize(out);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof MessageId id && getAnchorsToIds().equals(id.getAnchorsToIds());
    }

    @Override
    public int hashCode() {
        return getAnchorsToIds().hashCode();
    }

    @Override
    public String toString() {
        return getAnchorsToIds().toString();
    }
}
