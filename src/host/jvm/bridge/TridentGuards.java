package bora.bridge;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.trident.topology.TridentBoltExecutor;
import org.apache.storm.tuple.Tuple;

/**
 * Shields Trident's own components from three ill-timed messages. Each can come on Storm too, but exact
 * time-outs and links that hold their tuples make the late ones likelier. All other components pass
 * unwrapped.
 */
final class TridentGuards {
    private TridentGuards() {}

    static ISpout guard(String component, ISpout spout) {
        return component.startsWith("$mastercoord-") && spout instanceof MasterBatchCoordinator
                ? new Coordinator(spout)
                : spout;
    }

    static IBolt guard(String component, IBolt bolt) {
        return component.startsWith("spout-") && bolt instanceof TridentBoltExecutor ? new Emitter(bolt)
                                                                                     : bolt;
    }

    /**
     * Keeps back the failure of an attempt that has been replaced. On hearing of it, the coordinator would
     * replay that batch but not those after it, so an opaque spout would lose or repeat records.
     *
     * <p>Also delays a batch's success until the coordinator has stored it. On hearing of it an opaque spout
     * deletes where that batch began, so after a kill in between it would start again from nothing.
     */
    private static final class Coordinator implements ISpout {
        private static final long serialVersionUID = 1;
        private final ISpout spout;
        private final transient NavigableMap<Long, Object> latestAttempts = new TreeMap<>();
        private transient SpoutOutputCollector collector;
        private transient List<Object> unsentSuccess;

        Coordinator(ISpout spout) {
            this.spout = spout;
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
            spout.open(conf, context, new SpoutOutputCollector(collector) {
                @Override
                public List<Integer> emit(String stream, List<Object> values, Object messageId) {
                    sendSuccess();
                    TransactionAttempt attempt = (TransactionAttempt) values.get(0);
                    if (stream.equals(MasterBatchCoordinator.SUCCESS_STREAM_ID)) {
                        latestAttempts.headMap(attempt.getTransactionId(), true).clear();
                        unsentSuccess = values;
                        return List.of();
                    }
                    latestAttempts.put(attempt.getTransactionId(), attempt);
                    return super.emit(stream, values, messageId);
                }
            });
        }

        /** The coordinator stores a success before its next emit, and before its `ack` returns. */
        private void sendSuccess() {
            if (unsentSuccess != null) {
                collector.emit(MasterBatchCoordinator.SUCCESS_STREAM_ID, unsentSuccess);
                unsentSuccess = null;
            }
        }

        @Override
        public void fail(Object messageId) {
            if (latestAttempts.containsValue(messageId)) {
                spout.fail(messageId);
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

    /**
     * An opaque spout's task throws when it is told to commit a batch that it did not emit, as after a
     * restart. That fails the batch here, where it would end the worker.
     */
    private static final class Emitter implements IBolt {
        private static final long serialVersionUID = 1;
        private final IBolt bolt;
        private transient OutputCollector collector;

        Emitter(IBolt bolt) {
            this.bolt = bolt;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            bolt.prepare(conf, context, collector);
        }

        @Override
        public void execute(Tuple input) {
            try {
                bolt.execute(input);
            } catch (FailedException refusal) {
                if (!input.getSourceStreamId().equals(MasterBatchCoordinator.COMMIT_STREAM_ID)) {
                    throw refusal;
                }
                collector.fail(input);
            }
        }

        @Override
        public void cleanup() {
            bolt.cleanup();
        }
    }
}
