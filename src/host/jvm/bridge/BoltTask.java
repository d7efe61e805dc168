package bora.bridge;

import java.util.Collection;
import java.util.List;
import org.apache.storm.Constants;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.task.GeneralTopologyContext;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.tuple.MessageId;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;

final class BoltTask extends HostedTask {
    /** Storm's latency for a tuple that was not sampled. */
    private static final Long UNSAMPLED = -1L;

    private final IBolt bolt;
    private final Plan plan;
    private final GeneralTopologyContext tupleContext;
    private final Outbox[] outboxes;

    BoltTask(Setting setting, IBolt bolt) {
        super(setting, bolt);
        this.bolt = bolt;
        plan = setting.plan();
        tupleContext = setting.contexts().worker;
        outboxes = setting.outboxes();
    }

    @Override
    void open() {
        bolt.prepare(conf, context, new Collector());
    }

    @Override
    void close() {
        bolt.cleanup();
    }

    @Override
    void work(int kind, Turn turn) {
        switch (kind) {
            case Engine.WORK_TUPLES -> executeTuples(turn);
            case Engine.WORK_TICK -> executeTick();
            case Engine.WORK_START -> start();
            default -> throw new AssertionError("a bolt got work of kind " + kind);
        }
    }

    private void executeTick() {
        execute(new TupleImpl(tupleContext, new Values(plan.componentOfTask[id].tickSeconds),
                Constants.SYSTEM_COMPONENT_ID, (int) Constants.SYSTEM_TASK_ID,
                Constants.SYSTEM_TICK_STREAM_ID));
    }

    private void executeTuples(Turn turn) {
        int source = turn.get(Engine.SOURCE);
        int first = turn.get(Engine.FIRST);
        int count = turn.get(Engine.COUNT);
        Plan.Component sender = plan.componentOfTask[source];
        Channel channel =
                outboxes[source] != null ? outboxes[source].channel(turn.get(Engine.CHANNEL)) : null;
        Object[] objects = channel != null ? channel.oldestSent() : null;
        PackedValues.Reader packed = channel == null ? new PackedValues.Reader(Engine.packedValues()) : null;

        long[] work = turn.work;
        int used = 0;
        do {
            int row = Engine.ITEMS + used * Engine.ROW_LONGS;
            List<Object> values = objects != null ? asValues(objects[first + used]) : packed.nextTuple();
            MessageId lineage = Lineage.ofRow(work[row], work[row + 1], used);
            TupleImpl tuple = new TupleImpl(
                    tupleContext, values, sender.id, source, sender.streams[(int) work[row + 2]], lineage);
            if (used == 0) {
                Meters.sample(tuple);
            }
            execute(tuple);
        } while (++used < count && !outbox.turnIsOver());

        turn.used = used;
        if (channel != null && first + used == turn.get(Engine.BATCH_COUNT)) {
            channel.dropOldestSent();
        }
    }

    @SuppressWarnings("unchecked")
    private static List<Object> asValues(Object list) {
        return (List<Object>) list;
    }

    private void execute(Tuple tuple) {
        bolt.execute(tuple);
        if (!hooks.isEmpty()) {
            new BoltExecuteInfo(tuple, id, UNSAMPLED).applyOn(context);
        }
    }

    /**
     * Any thread may call. It overrides Storm's wrapper, which would put each single anchor in a list.
     */
    private final class Collector extends OutputCollector {
        Collector() {
            super(null);
        }

        @Override
        public List<Integer> emit(String stream, Tuple anchor, List<Object> values) {
            return emitted(stream, values, outbox.emitAnchored(stream, null, values, anchor));
        }

        @Override
        public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
            return emitted(stream, values, outbox.emitAnchored(stream, null, values, tracked(anchors)));
        }

        @Override
        public void emitDirect(int task, String stream, Collection<Tuple> anchors, List<Object> values) {
            emitted(stream, values, outbox.emitAnchored(stream, task, values, tracked(anchors)));
        }

        /**
         * As on Storm, with no ackers they are not read: a window anchors each emit to all its inputs.
         */
        private Collection<Tuple> tracked(Collection<Tuple> anchors) {
            return hasAckers ? anchors : null;
        }

        @Override
        public void ack(Tuple input) {
            if (hasAckers) {
                outbox.note(Engine.NOTE_ACK, input);
                if (!hooks.isEmpty()) {
                    new BoltAckInfo(input, id, UNSAMPLED).applyOn(context);
                }
            }
        }

        @Override
        public void fail(Tuple input) {
            if (hasAckers) {
                outbox.note(Engine.NOTE_FAIL, input);
                if (!hooks.isEmpty()) {
                    new BoltFailInfo(input, id, UNSAMPLED).applyOn(context);
                }
            }
        }

        @Override
        public void resetTimeout(Tuple input) {
            outbox.note(Engine.NOTE_RESET_TIMEOUT, input);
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
