package bora.bridge;

import java.util.List;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ISpoutOutputCollector;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.trident.spout.RichSpoutBatchTriggerer;

final class SpoutTask extends HostedTask {
    private final ISpout spout;
    /**
     * Its nextTuple may wait at a DRPC server, which the request that it has just emitted must not sit out.
     */
    private final boolean fetchesRequests;
    private SpoutWait wait;

    SpoutTask(Setting setting, ISpout spout) {
        super(setting, spout);
        this.spout = spout;
        fetchesRequests = spout instanceof DRPCSpout || spout instanceof RichSpoutBatchTriggerer;
    }

    @Override
    void open() {
        wait = SpoutWait.of(conf);
        spout.open(conf, context, new SpoutOutputCollector(new Collector()));
    }

    @Override
    void close() {
        spout.close();
    }

    @Override
    void work(int kind, Turn turn) {
        switch (kind) {
            case Engine.WORK_POLL -> poll(turn);
            case Engine.WORK_OUTCOMES -> deliver(turn);
            case Engine.WORK_START -> start();
            case Engine.WORK_ACTIVATE -> spout.activate();
            case Engine.WORK_DEACTIVATE -> spout.deactivate();
            default -> throw new AssertionError("a spout got work of kind " + kind);
        }
        outbox.postNotes();
    }

    private void poll(Turn turn) {
        int count = fetchesRequests ? 1 : turn.get(Engine.COUNT);
        long birthLimit = outbox.births() + turn.get(Engine.ROOM);
        int used = 0;
        do {
            long emits = outbox.emits();
            spout.nextTuple();
            if (outbox.emits() == emits) {
                turn.ranDry = true;
                if (wait != null) {
                    wait.idle(emits);
                }
                break;
            }
        } while (++used < count && outbox.births() < birthLimit && !outbox.turnIsOver());
        turn.used = used;
        if (fetchesRequests && used > 0) {
            outbox.flush(false);
        }
    }

    private void deliver(Turn turn) {
        Object[] messageIds = outbox.takeMessageIds(turn.work, Engine.ITEMS, turn.get(Engine.COUNT));
        for (int i = 0; i < messageIds.length; i++) {
            if ((int) (turn.work[Engine.ITEMS + i] >>> 32) == Engine.OUTCOME_ACKED) {
                ack(messageIds[i]);
            } else {
                fail(messageIds[i]);
            }
        }
        turn.used = messageIds.length;
    }

    private void ack(Object messageId) {
        spout.ack(messageId);
        if (!hooks.isEmpty()) {
            new SpoutAckInfo(messageId, id, null).applyOn(context);
        }
    }

    private void fail(Object messageId) {
        spout.fail(messageId);
        if (!hooks.isEmpty()) {
            new SpoutFailInfo(messageId, id, null).applyOn(context);
        }
    }

    /** Any thread may call. */
    private final class Collector implements ISpoutOutputCollector {
        @Override
        public List<Integer> emit(String stream, List<Object> values, Object messageId) {
            return send(stream, null, values, messageId);
        }

        @Override
        public void emitDirect(int task, String stream, List<Object> values, Object messageId) {
            send(stream, task, values, messageId);
        }

        private List<Integer> send(String stream, Integer task, List<Object> values, Object messageId) {
            List<Integer> targets = emitted(
                    stream, values, outbox.emitRoot(stream, task, values, hasAckers ? messageId : null));
            // As on Storm, with no ackers the ack comes from inside emit.
            if (!hasAckers && messageId != null) {
                ack(messageId);
            }
            return targets;
        }

        @Override
        public long getPendingCount() {
            return outbox.pendingCount();
        }

        @Override
        public void flush() {
            outbox.flush(false);
        }

        @Override
        public void reportError(Throwable error) {
            Faults.report(id, error);
        }
    }
}
