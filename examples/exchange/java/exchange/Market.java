package exchange;

import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.SplittableRandom;

/** Makes up orders. The same calls always give the same ones. */
public final class Market {
    public static final int NEWS_MILLIS = 500;
    private static final int STOCKS = 1000;
    private static final int HEADLINES = 10;
    private static final int USUAL_PRICE = 5000;
    private static final int SPREAD = 10;

    private final SplittableRandom random = new SplittableRandom(1);
    // Apart, so that the news does not depend on how many orders came before it.
    private final SplittableRandom newsroom = new SplittableRandom(2);
    private final Zipf popularity = new Zipf(STOCKS, 0.6);
    private final String[] symbols = symbols();
    private final int[] worth = new int[STOCKS];
    private final int[] stockByRank = new int[STOCKS];
    private long orders;

    public Market() {
        Arrays.fill(worth, USUAL_PRICE);
        Arrays.setAll(stockByRank, rank -> rank);
    }

    /** Its price is near what the stock is worth, which wanders. */
    public Order next() {
        int stock = stockByRank[popularity.draw(random)];
        worth[stock] = Math.max(worth[stock] + random.nextInt(-1, 2), 2 * SPREAD);
        int price = worth[stock] + random.nextInt(-SPREAD, SPREAD + 1);
        return new Order(symbols[stock], ++orders, random.nextBoolean(), price, 100 * random.nextInt(1, 11));
    }

    /** Some stock changes places with one of the most popular. */
    public void breakNews() {
        int high = newsroom.nextInt(HEADLINES);
        int any = newsroom.nextInt(STOCKS);
        int fading = stockByRank[high];
        stockByRank[high] = stockByRank[any];
        stockByRank[any] = fading;
    }

    private String[] symbols() {
        Set<String> distinct = new LinkedHashSet<>();
        while (distinct.size() < STOCKS) {
            distinct.add(new String(random.ints(4, 'A', 'Z' + 1).toArray(), 0, 4));
        }
        return distinct.toArray(new String[0]);
    }
}
