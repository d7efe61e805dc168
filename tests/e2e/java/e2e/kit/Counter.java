package e2e.kit;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.tuple.Tuple;

/** A stateful bolt that counts its tuples by their first value. */
public class Counter extends BaseStatefulBolt<KeyValueState<Long, Long>> {
    private static final long serialVersionUID = 1L;

    public transient Journal journal;
    public transient KeyValueState<Long, Long> state;

    private transient OutputCollector collector;

    public static void count(KeyValueState<Long, Long> state, Tuple input) {
        state.put(input.getLong(0), state.get(input.getLong(0), 0L) + 1);
    }

    public static Map<Long, Long> contents(KeyValueState<Long, Long> state) {
        Map<Long, Long> contents = new HashMap<>();
        state.forEach(entry -> contents.put(entry.getKey(), entry.getValue()));
        return contents;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        journal = new Journal(conf, context);
    }

    @Override
    public void initState(KeyValueState<Long, Long> state) {
        this.state = state;
        journal.write("call", "name", "init");
    }

    @Override
    public void execute(Tuple input) {
        count(state, input);
        collector.ack(input);
    }
}
