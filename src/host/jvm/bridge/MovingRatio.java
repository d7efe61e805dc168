package bora.bridge;

import com.codahale.metrics.Gauge;

/**
 * How much one total has gained for each unit that another has, over their last few readings. While the other
 * stands still it keeps its value. One thread feeds it, and any may read it.
 */
final class MovingRatio implements Gauge<Double> {
    private final long[] numerators;
    private final long[] denominators;
    private final double scale;
    private int oldest;
    private volatile double value;

    /** Both totals start at 0. */
    MovingRatio(int readings, double scale) {
        numerators = new long[readings];
        denominators = new long[readings];
        this.scale = scale;
    }

    void add(long numerator, long denominator) {
        if (denominator > denominators[oldest]) {
            value = scale * Math.max(0, numerator - numerators[oldest])
                    / (denominator - denominators[oldest]);
        }
        numerators[oldest] = numerator;
        denominators[oldest] = denominator;
        oldest = (oldest + 1) % numerators.length;
    }

    @Override
    public Double getValue() {
        return value;
    }
}
