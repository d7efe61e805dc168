package wordcount;

import java.util.HashMap;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Counts its share of the words, and hands the counts on at the end of the text. */
final class CountBolt extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;

    private final HashMap<String, Long> counts = new HashMap<>();

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        if (input.getSourceStreamId().equals(LineSpout.END)) {
            collector.emit(new Values(counts, input.getLongByField("nanos")));
        } else {
            counts.merge(input.getStringByField("word"), 1L, Long::sum);
        }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("counts", "nanos"));
    }
}
