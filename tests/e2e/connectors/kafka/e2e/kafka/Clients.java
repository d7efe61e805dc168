package e2e.kafka;

import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.kafka.spout.KafkaSpoutRetryExponentialBackoff;
import org.apache.storm.kafka.spout.KafkaSpoutRetryExponentialBackoff.TimeInterval;
import org.apache.storm.kafka.spout.KafkaSpoutRetryService;
import org.apache.storm.tuple.ITuple;
import org.apache.storm.utils.Utils;

/** Settings for Kafka's clients, from the -c options of the command that submits. */
public final class Clients {
    private Clients() {}

    public static String broker() {
        return option("e2e.broker");
    }

    /** The topic that the test has filled with numbers. */
    public static String input() {
        return option("e2e.topic");
    }

    /** An empty topic that the test has made for one writer. */
    public static String output(String writer) {
        return input() + "-" + writer;
    }

    public static KafkaSpoutConfig.Builder<String, String> reading(String group) {
        return KafkaSpoutConfig.builder(broker(), input())
                .setProp("group.id", group)
                .setOffsetCommitPeriodMs(Long.parseLong(option("e2e.commit.millis")))
                .setTupleListener(new Listener());
    }

    /** Replays at once, and gives a record up after that many replays. */
    public static KafkaSpoutRetryService retries(int limit) {
        TimeInterval none = TimeInterval.seconds(0);
        return new KafkaSpoutRetryExponentialBackoff(none, none, limit, none);
    }

    /** A record of megabytes gets past the producer, for the broker to refuse. */
    public static Properties writing(String compression) {
        String text = StringSerializer.class.getName();
        Properties properties = new Properties();
        properties.putAll(Map.of("bootstrap.servers", broker(), "key.serializer", text, "value.serializer",
                text, "compression.type", compression, "max.request.size", 8 << 20, "linger.ms", 0));
        return properties;
    }

    public static int number(ITuple record) {
        return Integer.parseInt(record.getStringByField("value"));
    }

    public static String option(String key) {
        return Utils.readCommandLineOpts().get(key).toString();
    }
}
