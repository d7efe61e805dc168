package e2e.kit.trident;

import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.tuple.Fields;

/** A batch spout of one task, for a feed that does not grow. A batch's id decides its records. */
public final class Batches implements IBatchSpout {
    private static final long serialVersionUID = 1;
    private long length;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context) {
        length = new Feed(conf).length();
    }

    @Override
    public void emitBatch(long id, TridentCollector collector) {
        for (long n = (id - 1) * Feed.BATCH; n < Math.min(id * Feed.BATCH, length); n++) {
            collector.emit(Feed.record(n));
        }
    }

    @Override
    public void ack(long id) {}

    @Override
    public void close() {}

    @Override
    public Map<String, Object> getComponentConfiguration() {
        return null;
    }

    @Override
    public Fields getOutputFields() {
        return Feed.FIELDS;
    }
}
