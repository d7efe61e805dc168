package exchange;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.function.Consumer;

/** One stock's waiting orders. */
public final class Book {
    /** Nobody cancels an order here, so without a limit the hopeless ones would fill the memory. */
    private static final int DEPTH = 256;
    private static final Comparator<Order> BEST_FIRST =
            Comparator.comparingInt(Book::rank).thenComparingLong(Order::number);

    private final TreeSet<Order> bids = new TreeSet<>(BEST_FIRST);
    private final TreeSet<Order> asks = new TreeSet<>(BEST_FIRST);

    /** Trades with the other side for as long as the prices meet, and keeps the rest of the order. */
    public void match(Order order, Consumer<Trade> trades) {
        TreeSet<Order> others = order.buys() ? asks : bids;
        Order rest = order;
        while (rest.shares() > 0 && !others.isEmpty() && order.accepts(others.first().price())) {
            Order other = others.pollFirst();
            int shares = Math.min(rest.shares(), other.shares());
            Order buy = order.buys() ? order : other;
            Order sell = order.buys() ? other : order;
            trades.accept(new Trade(order.stock(), buy.number(), sell.number(), other.price(), shares));
            keep(other.less(shares));
            rest = rest.less(shares);
        }
        keep(rest);
    }

    public List<Order> waiting() {
        List<Order> orders = new ArrayList<>(bids);
        orders.addAll(asks);
        return orders;
    }

    private void keep(Order order) {
        TreeSet<Order> side = order.buys() ? bids : asks;
        if (order.shares() > 0) {
            side.add(order);
        }
        if (side.size() > DEPTH) {
            side.pollLast();
        }
    }

    private static int rank(Order order) {
        return order.buys() ? -order.price() : order.price();
    }
}
