package exchange;

import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** A limit order. Numbers rise with time, and prices are in cents. */
public record Order(String stock, long number, boolean buys, int price, int shares) {
    public static final Fields FIELDS = new Fields("stock", "number", "buys", "price", "shares");

    public static Order of(Tuple tuple) {
        return new Order(tuple.getString(0), tuple.getLong(1), tuple.getBoolean(2), tuple.getInteger(3),
                tuple.getInteger(4));
    }

    /** From a line such as "ACME,buy,1005,300". */
    static Order parse(String line, long number) {
        if (!line.matches("[^,]+,(buy|sell)(,[1-9][0-9]{0,8}){2}")) {
            throw new IllegalArgumentException(
                    "order " + number + " is '" + line + "': write STOCK,buy|sell,CENTS,SHARES");
        }
        String[] parts = line.split(",");
        return new Order(parts[0], number, parts[1].equals("buy"), Integer.parseInt(parts[2]),
                Integer.parseInt(parts[3]));
    }

    public Values values() {
        return new Values(stock, number, buys, price, shares);
    }

    boolean accepts(int offer) {
        return buys ? offer <= price : offer >= price;
    }

    Order less(int traded) {
        return new Order(stock, number, buys, price, shares - traded);
    }
}
