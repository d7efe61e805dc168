package bench;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Values;

/** Emits one numbered tuple a call until the meter stops it, and counts what comes back. */
abstract class MeteredSpout extends BaseRichSpout {
    private static final long serialVersionUID = 1L;

    private final boolean acked;
    private transient SpoutOutputCollector collector;
    long next;
    transient Meter meter;

    MeteredSpout(boolean acked) {
        this.acked = acked;
    }

    abstract Values valuesOf(Long sequence);

    boolean isDue(long sequence) {
        return true;
    }

    void resumeAt(long sequence) {}

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        Whereabouts.announce(conf, context);
        meter = new Meter(conf, acked);
        meter.start();
    }

    @Override
    public void nextTuple() {
        if (Meter.stopRequested) {
            Meter.spoutStopped = true;
            if (next < Meter.emitUntil) {
                emitNext();
            }
        } else if (Meter.spoutStopped) {
            Meter.spoutStopped = false;
            resumeAt(next);
        } else if (isDue(next)) {
            emitNext();
        }
    }

    private void emitNext() {
        Long sequence = next++;
        collector.emit(valuesOf(sequence), acked ? sequence : null);
        Meter.EMITTED.add(1);
    }

    @Override
    public void ack(Object id) {
        Meter.ACKED.add(1);
    }

    @Override
    public void fail(Object id) {
        Meter.FAILED.add(1);
    }
}
