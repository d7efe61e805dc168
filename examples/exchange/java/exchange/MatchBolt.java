package exchange;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.ObjectReader;

/**
 * Turns orders into trades. Its books are an ordinary field, with no lock: a task has one thread at a time.
 */
public class MatchBolt extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;

    protected transient Map<String, Book> books;
    private long checkNanos;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        books = new HashMap<>();
        checkNanos = 1000L * ObjectReader.getInt(conf.get("exchange.check.micros"), 1000);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        Order order = Order.of(input);
        checkCredit();
        Book book = books.computeIfAbsent(order.stock(), stock -> new Book());
        book.match(order, trade -> collector.emit(trade.values()));
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(Trade.FIELDS);
    }

    /** Stands for a call to another service. */
    private void checkCredit() {
        long end = System.nanoTime() + checkNanos;
        for (long left = checkNanos; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
    }
}
