package exchange;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.TupleUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs the most traded stock of each second, and writes the tape if one is asked for. */
final class TickerBolt extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(TickerBolt.class);

    private final HashMap<String, Integer> trades = new HashMap<>();
    private final HashMap<String, Double> means = new HashMap<>();
    private transient Writer tape;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        if (conf.get("exchange.tape") instanceof String path) {
            try {
                tape = Files.newBufferedWriter(Path.of(path));
            } catch (IOException error) {
                throw new UncheckedIOException("cannot create exchange.tape, " + path, error);
            }
        }
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        if (TupleUtils.isTick(input)) {
            announce();
            return;
        }
        String stock = input.getStringByField("stock");
        trades.merge(stock, 1, Integer::sum);
        means.put(stock, input.getDoubleByField("mean"));
        if (tape != null) {
            write(input.getValues().stream().map(String::valueOf).collect(Collectors.joining(",", "", "\n")));
        }
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
        return Map.of(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    private void announce() {
        if (!trades.isEmpty()) {
            String stock = Collections.max(trades.entrySet(), Map.Entry.comparingByValue()).getKey();
            int total = trades.values().stream().mapToInt(Integer::intValue).sum();
            LOG.info("{} trades; {} leads with {}, at about {} cents", total, stock, trades.get(stock),
                    Math.round(means.get(stock)));
            trades.clear();
        }
    }

    private void write(String line) {
        try {
            tape.write(line);
            tape.flush();
        } catch (IOException error) {
            throw new UncheckedIOException("cannot write exchange.tape", error);
        }
    }
}
