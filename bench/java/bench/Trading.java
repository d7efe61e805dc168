package bench;

import exchange.Book;
import exchange.Market;
import exchange.MatchBolt;
import exchange.Order;
import exchange.Prices;
import exchange.StatisticsBolt;
import exchange.Trade;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The market and bolts of examples/exchange, checked against a replay of the same orders on one thread. */
final class Trading {
    private static final Queue<Match> MATCHES = new ConcurrentLinkedQueue<>();
    private static volatile Statistics statistics;

    private Trading() {}

    static TopologyBuilder of(Repartitioned.Placing placing) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("orders", new Orders());
        placing.add(builder, "match", new Match(), "orders", "stock");
        builder.setBolt("statistics", new Statistics()).fieldsGrouping("match", new Fields("stock"));
        return builder;
    }

    /** For each stock, a digest of all its trades that depends on their order. */
    private static void digest(Map<String, Long> digests, Trade trade) {
        digests.merge(trade.stock(), (long) trade.hashCode(), (before, next) -> 1_000_003 * before + next);
    }

    /** All that is known of each stock at the end. A stock whose book is in two tasks has both here. */
    private static Map<String, List<Object>> outcome(
            List<Map<String, Book>> books, Map<String, Prices> prices, Map<String, Long> digests) {
        Map<String, List<Object>> outcome = new HashMap<>();
        books.forEach(part -> part.forEach((stock, book) -> about(outcome, stock).add(book.waiting())));
        prices.forEach((stock, its) -> about(outcome, stock).add(List.of(its.mean(), its.deviation())));
        digests.forEach((stock, digest) -> about(outcome, stock).add(digest));
        return outcome;
    }

    private static List<Object> about(Map<String, List<Object>> outcome, String stock) {
        return outcome.computeIfAbsent(stock, absent -> new ArrayList<>());
    }

    private static final class Orders extends StagedSpout {
        private static final long serialVersionUID = 1L;

        private final ArrayDeque<Long> ordersBeforeNews = new ArrayDeque<>();
        private transient Market market;
        private long orders;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            market = new Market();
        }

        @Override
        Values next(Stage stage) {
            orders++;
            return market.next().values();
        }

        @Override
        void shift() {
            ordersBeforeNews.add(orders);
            market.breakNews();
        }

        @Override
        void finish(Map<String, Object> report) {
            Map<String, List<Object>> expected = replay();
            Map<String, List<Object>> actual = outcome(
                    MATCHES.stream().map(Match::books).toList(), statistics.prices(), statistics.digests);
            Set<String> stocks = new HashSet<>(expected.keySet());
            stocks.addAll(actual.keySet());
            stocks.removeIf(stock -> expected.getOrDefault(stock, List.of()).equals(actual.get(stock)));
            report.put("wrong_keys", stocks.size());
            report.put("out_of_sequence", MATCHES.stream().mapToLong(match -> match.outOfSequence).sum());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(Order.FIELDS);
        }

        private Map<String, List<Object>> replay() {
            Market again = new Market();
            Map<String, Book> books = new HashMap<>();
            Map<String, Prices> prices = new HashMap<>();
            Map<String, Long> digests = new HashMap<>();
            for (long done = 0; done < orders; done++) {
                if (!ordersBeforeNews.isEmpty() && ordersBeforeNews.peek() == done) {
                    ordersBeforeNews.remove();
                    again.breakNews();
                }
                Order order = again.next();
                books.computeIfAbsent(order.stock(), stock -> new Book()).match(order, trade -> {
                    prices.computeIfAbsent(trade.stock(), stock -> new Prices()).add(trade);
                    digest(digests, trade);
                });
            }
            return outcome(List.of(books), prices, digests);
        }
    }

    private static final class Match extends MatchBolt {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> latestOrders = new HashMap<>();
        private long outOfSequence;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            super.prepare(conf, context);
            MATCHES.add(this);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            Order order = Order.of(input);
            Long latest = latestOrders.put(order.stock(), order.number());
            outOfSequence += latest != null && latest >= order.number() ? 1 : 0;
            super.execute(input, collector);
        }

        Map<String, Book> books() {
            return books;
        }
    }

    private static final class Statistics extends StatisticsBolt {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> digests = new HashMap<>();

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            super.prepare(conf, context);
            statistics = this;
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            digest(digests, Trade.of(input));
            super.execute(input, collector);
        }

        Map<String, Prices> prices() {
            return pricesByStock;
        }
    }
}
