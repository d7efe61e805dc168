package exchange;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.utils.ObjectReader;

/** Emits orders at a steady rate: the market's, or those of a file. */
final class OrderSpout extends BaseRichSpout {
    private static final long serialVersionUID = 1L;

    private transient SpoutOutputCollector collector;
    private transient Market market;
    private transient Iterator<String> lines;
    private int perSecond;
    private long startNanos;
    private long emitted;
    private long news;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        perSecond = ObjectReader.getInt(conf.get("exchange.rate"), 5000);
        market = new Market();
        if (conf.get("exchange.orders") instanceof String path) {
            try {
                lines = Files.readAllLines(Path.of(path)).iterator();
            } catch (IOException error) {
                throw new UncheckedIOException("cannot read exchange.orders, " + path, error);
            }
        }
        startNanos = System.nanoTime();
    }

    @Override
    public void nextTuple() {
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        if (emitted >= seconds * perSecond || (lines != null && !lines.hasNext())) {
            return;
        }
        if (news < seconds * 1000 / Market.NEWS_MILLIS) {
            news++;
            market.breakNews();
        }
        emitted++;
        Order order = lines == null ? market.next() : Order.parse(lines.next(), emitted);
        collector.emit(order.values(), order.number());
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(Order.FIELDS);
    }
}
