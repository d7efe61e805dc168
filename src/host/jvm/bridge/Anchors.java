package bora.bridge;

import java.util.Arrays;

/**
 * Gathers the anchors of a tuple that has several parents: one edge for each tree, in the order of arrival. A
 * window gives every emit all that it holds, so nothing here is boxed. Its outbox's lock guards it.
 */
final class Anchors {
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    /** Root, edge, root, edge, and so on. */
    private long[] pairs = new long[8];
    private int longs;
    private long greatestRoot;

    /**
     * A hash table of places in {@code pairs}, plus one, up to {@code indexed}. One spout's roots ascend, so
     * it is often never needed.
     */
    private int[] slots;
    private int indexed;

    long[] pairs() {
        return pairs;
    }

    int count() {
        return longs / 2;
    }

    void clear() {
        longs = 0;
        greatestRoot = Long.MIN_VALUE;
        slots = null;
    }

    void add(long root, long edge) {
        if (root > greatestRoot) {
            greatestRoot = root;
        } else {
            updateIndex();
            int found = slots[slotOf(root)];
            if (found != 0) {
                pairs[found] ^= edge;
                return;
            }
        }
        if (longs == pairs.length) {
            pairs = Arrays.copyOf(pairs, longs * 2);
        }
        pairs[longs++] = root;
        pairs[longs++] = edge;
    }

    /** Leaves the table less than half full. */
    private void updateIndex() {
        if (slots == null || slots.length <= longs) {
            slots = new int[Integer.highestOneBit(longs | 1) * 4];
            indexed = 0;
        }
        for (; indexed < longs; indexed += 2) {
            slots[slotOf(pairs[indexed])] = indexed + 1;
        }
    }

    /** The slot that has the root, or else the free one where it belongs. */
    private int slotOf(long root) {
        int mask = slots.length - 1;
        int slot = (int) (root * GOLDEN_RATIO >>> Long.numberOfLeadingZeros(mask));
        while (slots[slot] != 0 && pairs[slots[slot] - 1] != root) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }
}
