package exchange;

import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Shares that changed hands, with the numbers of the two orders. */
public record Trade(String stock, long buy, long sell, int price, int shares) {
    static final Fields FIELDS = new Fields("stock", "buy", "sell", "price", "shares");

    public static Trade of(Tuple tuple) {
        return new Trade(tuple.getString(0), tuple.getLong(1), tuple.getLong(2), tuple.getInteger(3),
                tuple.getInteger(4));
    }

    Values values() {
        return new Values(stock, buy, sell, price, shares);
    }
}
