package bora.bridge;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TransactionAttempt;

/** Wraps Trident's master coordinator. Only its lane calls it. */
final class TridentCoordinatorGuard implements ISpout {
    private static final long serialVersionUID = 1;
    private final ISpout spout;
    private final transient NavigableMap<Long, TransactionAttempt> sent = new TreeMap<>();
    private final transient NavigableMap<Long, List<Object>> early = new TreeMap<>();
    /** The batch that must go next, or 0 before the first. */
    private transient long next;
    private transient SpoutOutputCollector collector;
    private transient List<Object> unsentSuccess;

    TridentCoordinatorGuard(ISpout spout) {
        this.spout = spout;
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        spout.open(conf, context, new SpoutOutputCollector(collector) {
            @Override
            public List<Integer> emit(String stream, List<Object> values, Object messageId) {
                sendSuccess();
                long txid = ((TransactionAttempt) values.get(0)).getTransactionId();
                if (stream.equals(MasterBatchCoordinator.SUCCESS_STREAM_ID)) {
                    sent.headMap(txid, true).clear();
                    unsentSuccess = values;
                } else if (stream.equals(MasterBatchCoordinator.BATCH_STREAM_ID)) {
                    sendInOrder(txid, values);
                } else {
                    super.emit(stream, values, messageId);
                }
                return List.of();
            }
        });
    }

    /**
     * The coordinator asks whether each batch is ready, and the answer can change between two of them. An
     * opaque spout would then start the later one from the wrong record.
     */
    private void sendInOrder(long txid, List<Object> values) {
        early.put(txid, values);
        next = next == 0 ? txid : Math.min(next, txid);
        for (; early.containsKey(next) || sent.containsKey(next); next++) {
            List<Object> batch = early.remove(next);
            if (batch != null) {
                sent.put(next, (TransactionAttempt) batch.get(0));
                collector.emit(MasterBatchCoordinator.BATCH_STREAM_ID, batch, batch.get(0));
            }
        }
    }

    /**
     * On hearing of a success an opaque spout deletes where that batch began, so the coordinator must have
     * stored it. It does so before its next emit, and before its `ack` returns.
     */
    private void sendSuccess() {
        if (unsentSuccess != null) {
            collector.emit(MasterBatchCoordinator.SUCCESS_STREAM_ID, unsentSuccess);
            unsentSuccess = null;
        }
    }

    /**
     * Keeps back the failure of an attempt that has been given up. The coordinator would replay that batch
     * but not those after it, so an opaque spout would lose or repeat records.
     */
    @Override
    public void fail(Object messageId) {
        TransactionAttempt attempt = (TransactionAttempt) messageId;
        if (attempt.equals(sent.get(attempt.getTransactionId()))) {
            long txid = attempt.getTransactionId();
            next = Math.min(next, txid);
            sent.tailMap(txid, true).clear();
            early.tailMap(txid, true).clear();
            spout.fail(attempt);
        }
    }

    @Override
    public void ack(Object messageId) {
        spout.ack(messageId);
        sendSuccess();
    }

    @Override
    public void nextTuple() {
        spout.nextTuple();
    }

    @Override
    public void activate() {
        spout.activate();
    }

    @Override
    public void deactivate() {
        spout.deactivate();
    }

    @Override
    public void close() {
        spout.close();
    }
}
