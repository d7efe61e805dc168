package e2e.kit;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;

/** A rich bolt whose execute is given as a lambda. */
public class Step extends BaseRichBolt {
    private static final long serialVersionUID = 1L;

    public interface Action extends Serializable {
        void apply(Step step, Tuple input);
    }

    public transient OutputCollector collector;
    public transient TopologyContext context;
    public transient Journal journal;
    public transient List<Tuple> held;
    /** Includes the tuple being executed. */
    public int executed;

    private final Streams streams;
    private final Action action;

    public Step(Streams streams, Action action) {
        this.streams = streams;
        this.action = action;
    }

    public static void inBackground(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
    }

    public void ack(Tuple input) {
        collector.ack(input);
    }

    public void relay(Tuple input) {
        collector.emit(input, input.getValues());
        collector.ack(input);
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        this.context = context;
        journal = new Journal(conf, context);
        held = new ArrayList<>();
    }

    @Override
    public void execute(Tuple input) {
        executed++;
        action.apply(this, input);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        streams.declareTo(declarer);
    }
}
