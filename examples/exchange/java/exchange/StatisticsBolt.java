package exchange;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Passes each trade on, with its stock's mean price and deviation. */
public class StatisticsBolt extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;

    protected transient Map<String, Prices> pricesByStock;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        pricesByStock = new HashMap<>();
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        Trade trade = Trade.of(input);
        Prices prices = pricesByStock.computeIfAbsent(trade.stock(), stock -> new Prices());
        prices.add(trade);
        Values quote = trade.values();
        quote.add(prices.mean());
        quote.add(prices.deviation());
        collector.emit(quote);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        List<String> names = Trade.FIELDS.toList();
        names.addAll(List.of("mean", "deviation"));
        declarer.declare(new Fields(names));
    }
}
