package exchange;

/** One stock's latest trades. Each counts by its shares. */
public final class Prices {
    private static final int LENGTH = 100;

    private final int[] prices = new int[LENGTH];
    private final int[] shares = new int[LENGTH];
    private long trades;

    public void add(Trade trade) {
        int slot = (int) (trades++ % LENGTH);
        prices[slot] = trade.price();
        shares[slot] = trade.shares();
    }

    public double mean() {
        double sum = 0;
        for (int i = 0; i < LENGTH; i++) {
            sum += (double) shares[i] * prices[i];
        }
        return sum / volume();
    }

    public double deviation() {
        double mean = mean();
        double sum = 0;
        for (int i = 0; i < LENGTH; i++) {
            sum += shares[i] * (prices[i] - mean) * (prices[i] - mean);
        }
        return Math.sqrt(sum / volume());
    }

    private long volume() {
        long sum = 0;
        for (int count : shares) {
            sum += count;
        }
        return sum;
    }
}
