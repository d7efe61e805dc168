package bora.bridge;

import com.esotericsoftware.kryo.io.Output;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.storm.tuple.MessageId;

/**
 * A tuple's place in its trees. Unlike Storm's MessageId it needs no map for the usual single tree. It rides
 * in a stock TupleImpl, so it survives when user code copies the tuple.
 */
final class Lineage extends MessageId {
    /** 0 for a tuple in several trees. */
    final long root;
    final long edge;
    /** Guarded by the lock of the receiving task's outbox. */
    boolean acked;

    private final Map<Long, Long> several;

    private Lineage(long root, long edge, Map<Long, Long> several) {
        super(several);
        this.root = root;
        this.edge = edge;
        this.several = several;
    }

    /** For the tuple at {@code index} in this thread's turn, from the first two longs of its row. */
    static MessageId ofRow(long root, long edge, int index) {
        if (root != 0) {
            return new Lineage(root, edge, null);
        }
        return edge == 0 ? MessageId.makeUnanchored() : ofSeveral(Engine.anchors(index));
    }

    private static Lineage ofSeveral(long[] anchors) {
        Map<Long, Long> edges = new HashMap<>();
        for (int i = 0; i < anchors.length; i += 2) {
            edges.put(anchors[i], anchors[i + 1]);
        }
        return new Lineage(0, 0, edges);
    }

    @Override
    public Map<Long, Long> getAnchorsToIds() {
        return several != null ? several : new HashMap<>(Map.of(root, edge));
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
