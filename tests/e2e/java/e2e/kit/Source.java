package e2e.kit;

import java.io.Serializable;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Values;

/** A spout that takes a fixed number of turns, one for each nextTuple, and records every ack and fail. */
public class Source extends BaseRichSpout {
    private static final long serialVersionUID = 1L;

    public interface Turn extends Serializable {
        void take(Source source, int n);
    }

    public transient SpoutOutputCollector collector;
    public transient TopologyContext context;
    public transient Journal journal;

    private final Streams streams;
    private final int turns;
    private final Turn turn;
    private int taken;

    public Source(Streams streams, int turns, Turn turn) {
        this.streams = streams;
        this.turns = turns;
        this.turn = turn;
    }

    /** Emits [0], [1], and so on, each with its number as the message id. */
    public Source(int count) {
        this(Streams.of("n"), count, (source, n) -> source.collector.emit(new Values(n), n));
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        this.context = context;
        journal = new Journal(conf, context);
        journal.write("start");
    }

    @Override
    public void nextTuple() {
        if (taken < turns) {
            turn.take(this, taken++);
        }
    }

    @Override
    public void ack(Object id) {
        journal.write("ack", "id", id, "nanos", System.nanoTime());
    }

    @Override
    public void fail(Object id) {
        journal.write("fail", "id", id, "nanos", System.nanoTime());
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        streams.declareTo(declarer);
    }
}
