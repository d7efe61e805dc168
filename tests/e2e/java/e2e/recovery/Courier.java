package e2e.recovery;

import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** Passes each number on a little later, from a thread that outlives it. */
public final class Courier extends BaseRichBolt {
    private static final long serialVersionUID = 1L;

    private transient OutputCollector collector;
    private transient ScheduledExecutorService thread;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        thread = Executors.newSingleThreadScheduledExecutor();
    }

    @Override
    public void execute(Tuple input) {
        thread.schedule(() -> {
            collector.emit(input, input.getValues());
            collector.ack(input);
        }, 20, TimeUnit.MILLISECONDS);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("key", "number"));
    }
}
