package bora.bridge;

import java.util.ArrayList;
import java.util.List;

/**
 * The inputs that a bolt had neither acked nor failed when execute returned. If the bolt is replaced, they
 * can then be failed instead of timing out; and a checkpoint can wait for them. Only its lane calls.
 */
final class HeldInputs {
    private static final int LEAST_SWEEP = 1024;

    private final long lifeNanos;
    /** Two generations, so that a bolt that never acks costs only what it takes in two time-outs. */
    private List<Lineage> recent = new ArrayList<>();
    private List<Lineage> older = new ArrayList<>();
    private long recentSince = System.nanoTime();
    private int sweepAt = LEAST_SWEEP;

    HeldInputs(long lifeNanos) {
        this.lifeNanos = lifeNanos;
    }

    void add(Lineage input) {
        recent.add(input);
        if (recent.size() >= sweepAt) {
            sweep();
        }
    }

    private void sweep() {
        long now = System.nanoTime();
        if (now - recentSince >= lifeNanos) {
            older = recent;
            recent = new ArrayList<>();
            recentSince = now;
        }
        older.removeIf(Lineage::isSettled);
        recent.removeIf(Lineage::isSettled);
        sweepAt = 2 * recent.size() + older.size() + LEAST_SWEEP;
    }

    /** Forgets the others. */
    int countUnsettled() {
        sweep();
        return older.size() + recent.size();
    }

    /** Some may have been settled since. */
    List<Lineage> all() {
        List<Lineage> all = new ArrayList<>(older);
        all.addAll(recent);
        return all;
    }
}
