package e2e.kit;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/** A windowed bolt whose execute is given as a lambda. */
public class Pane extends BaseWindowedBolt {
    private static final long serialVersionUID = 1L;

    public interface Action extends Serializable {
        void apply(Pane pane, TupleWindow window);
    }

    public transient OutputCollector collector;
    public transient Journal journal;

    private final Streams streams;
    private final Action action;

    public Pane(Streams streams, Action action) {
        this.streams = streams;
        this.action = action;
    }

    /** Emits what each window holds, by the tuples' first values. */
    public Pane() {
        this(Streams.of("all", "new", "expired", "end", "thread"), Pane::describe);
    }

    private static void describe(Pane pane, TupleWindow window) {
        pane.collector.emit(new Values(firstValues(window.get()), firstValues(window.getNew()),
                firstValues(window.getExpired()), window.getEndTimestamp(),
                Thread.currentThread().getName()));
    }

    public static List<Object> firstValues(List<Tuple> tuples) {
        List<Object> values = new ArrayList<>();
        tuples.forEach(tuple -> values.add(tuple.getValue(0)));
        return values;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        journal = new Journal(conf, context);
    }

    @Override
    public void execute(TupleWindow window) {
        action.apply(this, window);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        streams.declareTo(declarer);
    }
}
