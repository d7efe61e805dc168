package bora.api;

import java.io.Serializable;
import java.util.Arrays;

/**
 * A logical time: an epoch, and a counter for each loop that the component is in, the outermost first. Times
 * are ordered by epoch, and then by each counter in turn.
 */
public final class Time implements Comparable<Time>, Serializable {
    public static final int MOST_LOOPS = 4;

    private static final long serialVersionUID = 1;

    private final long epoch;
    private final int[] loops;

    private Time(long epoch, int[] loops) {
        this.epoch = epoch;
        this.loops = loops;
    }

    /** Counters that are not given are 0. */
    public static Time of(long epoch, int... loops) {
        if (epoch < 0 || loops.length > MOST_LOOPS || Arrays.stream(loops).anyMatch(count -> count < 0)) {
            throw new IllegalArgumentException("a time has an epoch and up to " + MOST_LOOPS
                    + " counters, none of them negative, but this has " + epoch + " and "
                    + Arrays.toString(loops));
        }
        return new Time(epoch, Arrays.copyOf(loops, MOST_LOOPS));
    }

    public long epoch() {
        return epoch;
    }

    /** The counter of one loop. The outermost has level 0. */
    public int loop(int level) {
        return loops[level];
    }

    @Override
    public int compareTo(Time other) {
        int order = Long.compare(epoch, other.epoch);
        for (int level = 0; order == 0 && level < MOST_LOOPS; level++) {
            order = Integer.compare(loops[level], other.loops[level]);
        }
        return order;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Time && compareTo((Time) other) == 0;
    }

    @Override
    public int hashCode() {
        return 31 * Long.hashCode(epoch) + Arrays.hashCode(loops);
    }

    /** As in "7" or "7.2". */
    @Override
    public String toString() {
        int depth = MOST_LOOPS;
        while (depth > 0 && loops[depth - 1] == 0) {
            depth--;
        }
        StringBuilder text = new StringBuilder().append(epoch);
        for (int level = 0; level < depth; level++) {
            text.append('.').append(loops[level]);
        }
        return text.toString();
    }
}
