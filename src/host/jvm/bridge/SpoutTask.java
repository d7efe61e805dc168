package bora.bridge;

import java.util.List;
import org.apache.storm.drpc.DRPCSpout;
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
    /** Some of its message ids may be Births. The outbox's lock publishes this along with them. */
    private boolean hasBirths;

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

    /**
     * The engine has given its trees time to end. Those that have not are failed, so that its source keeps
     * them.
     */
    @Override
    void retire() {
        cutOff();
        List<Object> pending = outbox.forsakeMessageIds();
        if (!pending.isEmpty()) {
            Faults.warn(id,
                    "failing " + pending.size()
                            + " tuples that were still pending when a rebalance replaced this spout");
        }
        Faults.survive(
                id, () -> pending.forEach(kept -> observers.deliver(spout, kept, Engine.OUTCOME_FAILED)));
        Faults.survive(id, this::stop);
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
            int outcome = (int) (turn.work[Engine.ITEMS + i] >>> 32);
            if (messageIds[i] == MessageIds.FORSAKEN) {
                continue;
            }
            if (hasBirths || observers.any()) {
                observers.deliver(spout, messageIds[i], outcome);
            } else if (outcome == Engine.OUTCOME_ACKED) {
                spout.ack(messageIds[i]);
            } else {
                spout.fail(messageIds[i]);
            }
        }
        turn.used = messageIds.length;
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
            if (isCutOff()) {
                return List.of();
            }
            Object tracked = hasAckers ? messageId : null;
            List<Integer> targets = emitted(values, messageId,
                    tracked != null && observers.any()
                            ? sendObserved(stream, task, values, tracked)
                            : outbox.emitRoot(generation, stream, task, values, tracked));
            if (!hasAckers && messageId != null) {
                ackAtOnce(messageId);
            }
            return targets;
        }

        private List<Integer> sendObserved(
                String stream, Integer task, List<Object> values, Object messageId) {
            Observers.Birth birth = observers.newBirth(messageId, stream, values);
            hasBirths = true;
            List<Integer> targets = outbox.emitRoot(generation, stream, task, values, birth);
            birth.root = outbox.latestRoot();
            return targets;
        }

        /** As on Storm, with no ackers the ack comes from inside emit. */
        private void ackAtOnce(Object messageId) {
            if (observers.any()) {
                observers.ack(spout, 0, messageId, 0L);
            } else {
                spout.ack(messageId);
            }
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
            if (!isCutOff()) {
                Faults.report(id, error);
            }
        }
    }
}
