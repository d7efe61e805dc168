package e2e.scenarios;

import e2e.kafka.Clients;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.storm.kafka.bolt.KafkaBolt;
import org.apache.storm.kafka.bolt.PreparableCallback;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.kafka.spout.KafkaSpoutConfig.ProcessingGuarantee;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Unconnected pairs of a spout and a bolt: each of the spout's guarantees, and each of the bolt's modes. */
public final class KafkaPipes implements Scenario {
    private static final int COUNT = 200;
    private static final int TROUBLESOME = 7;

    @Override
    public void build(Graph graph) {
        read(graph, "limited", Clients.reading("limited").setRetry(Clients.retries(2)));
        read(graph, "at-most-once",
                Clients.reading("at-most-once")
                        .setProcessingGuarantee(ProcessingGuarantee.AT_MOST_ONCE)
                        .setTupleTrackingEnforced(true));
        read(graph, "no-guarantee",
                Clients.reading("no-guarantee").setProcessingGuarantee(ProcessingGuarantee.NO_GUARANTEE));

        // Each of these codecs loads a native library from the topology's jar.
        write(graph, "async", "zstd").withProducerCallback(new Witness());
        write(graph, "sync", "snappy").setAsync(false);
        write(graph, "forgetful", "lz4").setFireAndForget(true);
    }

    private static void read(Graph graph, String name, KafkaSpoutConfig.Builder<String, String> config) {
        graph.setSpout(name, new KafkaSpout<>(config.build()));
        graph.setBolt(name + "-judge", new Step(Streams.none(), KafkaPipes::judge)).shuffleGrouping(name);
    }

    private static void judge(Step step, Tuple input) {
        step.journal.write(
                "seen", "id", Clients.number(input), "tracked", !input.getMessageId().getAnchors().isEmpty());
        if (Clients.number(input) == TROUBLESOME) {
            step.collector.fail(input);
        } else {
            step.ack(input);
        }
    }

    private static KafkaBolt<String, String> write(Graph graph, String name, String compression) {
        KafkaBolt<String, String> bolt = new KafkaBolt<String, String>()
                                                 .withProducerProperties(Clients.writing(compression))
                                                 .withTopicSelector(Clients.output(name));
        graph.setSpout(name, new Source(Streams.of("key", "message"), COUNT, KafkaPipes::emit));
        graph.setBolt(name + "-writer", bolt).shuffleGrouping(name);
        return bolt;
    }

    /** The last message is more than the broker takes, even when compressed. */
    private static void emit(Source source, int n) {
        StringBuilder message = new StringBuilder().append(n);
        new Random(n).ints(n == COUNT - 1 ? 2 << 20 : 0, ' ', '~').forEach(message::appendCodePoint);
        source.collector.emit(new Values("key", message.toString()), n);
    }

    /** KafkaBolt calls it right after the ack or the fail, on the same thread. */
    private static final class Witness implements PreparableCallback {
        private static final long serialVersionUID = 1L;

        private transient Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            journal = new Journal(conf, context);
        }

        @Override
        public void onCompletion(RecordMetadata metadata, Exception error) {
            journal.write("completed", "thread", Thread.currentThread().getName());
        }
    }
}
