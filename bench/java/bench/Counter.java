package bench;

import java.util.concurrent.atomic.AtomicLongArray;

/** A count with one writer, which the meter can read at no cost to that writer. */
final class Counter {
    /** The value sits in the middle of an array, so that no two counters share a cache line. */
    private static final int PADDING = 16;

    private final AtomicLongArray cells = new AtomicLongArray(2 * PADDING);

    void add(long amount) {
        cells.setRelease(PADDING, cells.getPlain(PADDING) + amount);
    }

    long get() {
        return cells.getAcquire(PADDING);
    }
}
