package exchange;

import java.util.Arrays;
import java.util.random.RandomGenerator;

/** Ranks from 0, whose frequencies fall as a power of the rank. */
public final class Zipf {
    private final double[] cumulative;

    public Zipf(int ranks, double exponent) {
        cumulative = new double[ranks];
        double sum = 0;
        for (int rank = 0; rank < ranks; rank++) {
            sum += Math.pow(rank + 1, -exponent);
            cumulative[rank] = sum;
        }
    }

    public int draw(RandomGenerator random) {
        int found = Arrays.binarySearch(cumulative, random.nextDouble(total()));
        return found < 0 ? -found - 1 : found;
    }

    public double share(int rank) {
        return (cumulative[rank] - (rank == 0 ? 0 : cumulative[rank - 1])) / total();
    }

    private double total() {
        return cumulative[cumulative.length - 1];
    }
}
