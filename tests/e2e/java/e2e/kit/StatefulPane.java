package e2e.kit;

import java.io.Serializable;
import java.util.Map;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseStatefulWindowedBolt;
import org.apache.storm.windowing.TupleWindow;

/** A stateful windowed bolt whose execute is given as a lambda. */
public class StatefulPane extends BaseStatefulWindowedBolt<KeyValueState<Long, Long>> {
    private static final long serialVersionUID = 1L;

    public interface Action extends Serializable {
        void apply(StatefulPane pane, TupleWindow window);
    }

    public transient OutputCollector collector;
    public transient Journal journal;
    public transient KeyValueState<Long, Long> state;

    private final Streams streams;
    private final Action action;

    public StatefulPane(Streams streams, Action action) {
        this.streams = streams;
        this.action = action;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        journal = new Journal(conf, context);
    }

    @Override
    public void initState(KeyValueState<Long, Long> state) {
        this.state = state;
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
