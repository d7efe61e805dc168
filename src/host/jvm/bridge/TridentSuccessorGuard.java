package bora.bridge;

import java.util.Map;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.tuple.Tuple;

/**
 * Wraps a Trident bolt that a rebalance has made afresh. Its predecessor may have taken all of a batch but
 * the order to commit it, which this one would then hold until the time-out. So it fails the first such
 * order, and Trident replays that batch and all after it. Only its lane calls it.
 */
final class TridentSuccessorGuard implements IBolt {
    private static final long serialVersionUID = 1;
    private final IBolt bolt;
    private transient OutputCollector collector;
    private transient boolean hasRefused;

    TridentSuccessorGuard(IBolt bolt) {
        this.bolt = bolt;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        bolt.prepare(conf, context, collector);
    }

    @Override
    public void execute(Tuple input) {
        if (!hasRefused && input.getSourceStreamId().equals(MasterBatchCoordinator.COMMIT_STREAM_ID)) {
            hasRefused = true;
            collector.fail(input);
        } else {
            bolt.execute(input);
        }
    }

    @Override
    public void cleanup() {
        bolt.cleanup();
    }
}
