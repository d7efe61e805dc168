package bench;

import java.util.ArrayList;
import java.util.List;

/**
 * Estimates each shard's share of the load, from the longest recent past in which it has not changed. So one
 * key's rise is seen at once without forgetting the others, and a steady load is known ever more exactly.
 */
final class Shares {
    private static final int HISTORY = 256;
    /** How many standard deviations make a change. */
    private static final double SURPRISE = 4;

    final double[] means;
    final double[] variances;
    private final int shards;
    /** Each shard's tuples so far, and then those of all. */
    private final long[] counts;
    /** Those counts at each update, the latest first. */
    private final List<long[]> history = new ArrayList<>();

    Shares(int shards) {
        this.shards = shards;
        means = new double[shards];
        variances = new double[shards];
        counts = new long[shards + 1];
        history.add(counts.clone());
    }

    void count(int shard) {
        counts[shard]++;
        counts[shards]++;
    }

    /** Returns false, and changes nothing, if no tuple has come since the last time. */
    boolean update() {
        if (counts[shards] == history.get(0)[shards]) {
            return false;
        }
        history.add(0, counts.clone());
        if (history.size() > HISTORY + 1) {
            history.remove(HISTORY + 1);
        }
        boolean[] hasChanged = new boolean[shards];
        int span = 1;
        estimate(span, hasChanged);
        while (span < history.size() - 1) {
            int longer = Math.min(2 * span, history.size() - 1);
            if (haveAllChanged(history.get(span), history.get(longer), hasChanged)) {
                break;
            }
            span = longer;
            estimate(span, hasChanged);
        }
        return true;
    }

    private void estimate(int span, boolean[] hasChanged) {
        long[] before = history.get(span);
        double total = counts[shards] - before[shards];
        for (int shard = 0; shard < shards; shard++) {
            if (!hasChanged[shard]) {
                // A shard that was not seen is not weightless.
                means[shard] = (counts[shard] - before[shard] + 0.5) / total;
                variances[shard] = means[shard] / total;
            }
        }
    }

    /**
     * Compares what came after `middle` with what came before it: shard by shard, and the rest by
     * chi-squared.
     */
    private boolean haveAllChanged(long[] middle, long[] oldest, boolean[] hasChanged) {
        double part = (double) (counts[shards] - middle[shards]) / (counts[shards] - oldest[shards]);
        double excess = 0;
        double variance = 0;
        for (int shard = 0; shard < shards; shard++) {
            long both = counts[shard] - oldest[shard];
            if (both == 0 || hasChanged[shard]) {
                continue;
            }
            double spread = both * part * (1 - part);
            double squared = Math.pow(counts[shard] - middle[shard] - both * part, 2) / spread;
            hasChanged[shard] = squared > SURPRISE * SURPRISE;
            if (!hasChanged[shard]) {
                excess += squared - 1;
                variance += 2 + 1 / spread - 6.0 / both;
            }
        }
        return excess > SURPRISE * Math.sqrt(Math.max(variance, 1));
    }
}
