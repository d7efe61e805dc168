package e2e.scenarios;

import e2e.kafka.Clients;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import java.util.Map;
import org.apache.storm.kafka.spout.trident.KafkaTridentSpoutConfig;
import org.apache.storm.kafka.spout.trident.KafkaTridentSpoutOpaque;
import org.apache.storm.kafka.spout.trident.KafkaTridentSpoutTransactional;
import org.apache.storm.kafka.trident.TridentKafkaStateFactory;
import org.apache.storm.kafka.trident.TridentKafkaStateUpdater;
import org.apache.storm.kafka.trident.mapper.FieldNameBasedTupleToKafkaMapper;
import org.apache.storm.kafka.trident.selector.DefaultTopicSelector;
import org.apache.storm.topology.FailedException;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;

/** Copies a topic to another in batches of 100, through the Trident spout that `e2e.spout` names. */
public final class KafkaTrident implements Scenario {
    private static final int PARTITIONS = 4;
    private static final int BATCH = 100;
    private static final int FAILING = 250;
    private static final int HELD = 650;

    /**
     * The transactional spout replays a batch faithfully only if the batch has records of every partition,
     * and no poll times out. So each partition has a task, and polls are patient.
     */
    @Override
    public void build(Graph graph) {
        KafkaTridentSpoutConfig<String, String> config =
                KafkaTridentSpoutConfig.builder(Clients.broker(), Clients.input())
                        .setProp("max.poll.records", BATCH / PARTITIONS)
                        .setPollTimeoutMs(600_000)
                        .build();
        @SuppressWarnings("unchecked") // the mapper implements the raw interface
        TridentKafkaStateFactory<String, String> copy =
                new TridentKafkaStateFactory<String, String>()
                        .withProducerProperties(Clients.writing("none"))
                        .withKafkaTopicSelector(new DefaultTopicSelector(Clients.output("copy")))
                        .withTridentTupleToKafkaMapper(
                                new FieldNameBasedTupleToKafkaMapper<>("key", "value"));

        TridentTopology trident = new TridentTopology();
        Stream records = Clients.option("e2e.spout").equals("opaque")
                ? trident.newStream(Clients.input(), new KafkaTridentSpoutOpaque<>(config))
                : trident.newStream(Clients.input(), new KafkaTridentSpoutTransactional<>(config));
        records.parallelismHint(PARTITIONS)
                .partitionBy(new Fields("key"))
                .filter(new Obstacles())
                .parallelismHint(2)
                .shuffle()
                .partitionPersist(copy, new Fields("key", "value"), new TridentKafkaStateUpdater<>())
                .parallelismHint(2);
        graph.use(trident.build());
    }

    /** Fails one record's batch once, and holds another's until the test raises the flag "pass". */
    private static final class Obstacles extends BaseFilter {
        private static final long serialVersionUID = 1L;

        private transient Journal journal;
        private boolean hasFailed;

        @Override
        public void prepare(Map<String, Object> conf, TridentOperationContext context) {
            journal = new Journal(conf);
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            int n = Clients.number(tuple);
            journal.write("seen", "id", n, "values", tuple);
            if (n == FAILING && !hasFailed) {
                hasFailed = true;
                throw new FailedException();
            }
            if (n == HELD) {
                journal.write("holding");
                journal.await("pass");
            }
            return true;
        }
    }
}
