package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.trident.Ranges;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.ICommitterTridentSpout;
import org.apache.storm.trident.topology.TransactionAttempt;

/** A spout refuses its first commit, as an opaque one does that was restarted after it emitted the batch. */
public final class TridentRefusal implements Scenario {
    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        trident.newStream("refusing", new Refusing()).peek(tuple -> {});
        graph.use(trident.build());
    }

    @SuppressWarnings("unchecked") // Storm declares this kind of emitter with a raw type
    private static final class Refusing extends Ranges implements ICommitterTridentSpout<List<Number>> {
        private static final long serialVersionUID = 1;

        @Override
        public ICommitterTridentSpout.Emitter getEmitter(
                String id, Map<String, Object> conf, TopologyContext context) {
            Journal journal = new Journal(conf, context);
            return new ICommitterTridentSpout.Emitter() {
                @Override
                public void commit(TransactionAttempt attempt) {
                    journal.write(
                            "commit", "attempt", List.of(attempt.getTransactionId(), attempt.getAttemptId()));
                    if (attempt.getTransactionId() == 1 && attempt.getAttemptId() == 0) {
                        throw new FailedException();
                    }
                }

                @Override
                public void emitBatch(TransactionAttempt attempt, Object range, TridentCollector collector) {}

                @Override
                public void success(TransactionAttempt attempt) {}

                @Override
                public void close() {}
            };
        }
    }
}
