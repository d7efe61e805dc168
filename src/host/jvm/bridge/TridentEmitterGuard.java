package bora.bridge;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.trident.topology.state.TransactionalState;
import org.apache.storm.tuple.Tuple;

/** Wraps the bolt that emits a Trident spout's batches. Only its lane calls it. */
final class TridentEmitterGuard implements IBolt {
    private static final long serialVersionUID = 1;
    private final String streamId;
    private final IBolt bolt;
    /** Batches whose predecessor may have been lost on its way here. */
    private final transient NavigableMap<Long, Tuple> early = new TreeMap<>();
    /** This task has emitted every batch before this one. */
    private transient long next = 1;
    private transient Map<String, Object> conf;
    private transient OutputCollector collector;
    /** Open only while a batch is early. */
    private transient TransactionalState coordinatorState;

    TridentEmitterGuard(String streamId, IBolt bolt) {
        this.streamId = streamId;
        this.bolt = bolt;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
        this.conf = conf;
        this.collector = collector;
        bolt.prepare(conf, context, collector);
    }

    @Override
    public void execute(Tuple input) {
        switch (input.getSourceStreamId()) {
            case MasterBatchCoordinator.BATCH_STREAM_ID -> takeBatch(input);
            case MasterBatchCoordinator.COMMIT_STREAM_ID -> takeCommit(input);
            case MasterBatchCoordinator.SUCCESS_STREAM_ID -> takeSuccess(input);
            default -> bolt.execute(input);
        }
    }

    private static long txidOf(Tuple input) {
        return ((TransactionAttempt) input.getValue(0)).getTransactionId();
    }

    /** A transactional spout that gets a new batch before its predecessor gives both the same records. */
    private void takeBatch(Tuple input) {
        Tuple replaced = early.put(txidOf(input), input);
        if (replaced != null) {
            collector.fail(replaced);
        }
        if (early.firstKey() > next) {
            next = Math.max(next, oldestUncommitted());
        }
        emitWhatIsDue();
    }

    private void takeSuccess(Tuple input) {
        bolt.execute(input);
        next = Math.max(next, txidOf(input) + 1);
        emitWhatIsDue();
    }

    /**
     * An opaque spout's task throws when it is told to commit a batch that it did not emit, as after a
     * restart. That fails the batch here, where it would end the worker.
     */
    private void takeCommit(Tuple input) {
        try {
            bolt.execute(input);
        } catch (FailedException refusal) {
            collector.fail(input);
        }
    }

    private void emitWhatIsDue() {
        while (!early.isEmpty() && early.firstKey() <= next) {
            next = Math.max(next, early.firstKey() + 1);
            bolt.execute(early.pollFirstEntry().getValue());
        }
        if (early.isEmpty()) {
            closeState();
        }
    }

    /** The coordinator stores its open attempts before it sends one. With none stored, nothing is held. */
    private long oldestUncommitted() {
        if (coordinatorState == null) {
            coordinatorState = TransactionalState.newCoordinatorState(conf, streamId);
        }
        Object stored = coordinatorState.getData("currattempts");
        Map<?, ?> attempts = stored instanceof Map ? (Map < ?, ? >) stored : Map.of();
        long oldestAttempt = attempts.keySet()
                                     .stream()
                                     .mapToLong(txid -> Long.parseLong(txid.toString()))
                                     .min()
                                     .orElse(early.lastKey());
        return coordinatorState.getData("currtx") instanceof Number current
                ? Math.max(oldestAttempt, current.longValue())
                : oldestAttempt;
    }

    private void closeState() {
        if (coordinatorState != null) {
            coordinatorState.close();
            coordinatorState = null;
        }
    }

    @Override
    public void cleanup() {
        closeState();
        bolt.cleanup();
    }
}
