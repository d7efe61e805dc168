package e2e.kafka;

import e2e.kit.Journal;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.storm.kafka.spout.KafkaSpoutMessageId;
import org.apache.storm.kafka.spout.KafkaTupleListener;
import org.apache.storm.task.TopologyContext;

/** Records what an at-least-once spout hears. An id is the number that the test put at that offset. */
final class Listener implements KafkaTupleListener {
    private static final long serialVersionUID = 1L;
    private static final int PARTITIONS = 4;

    private transient Journal journal;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context) {
        journal = new Journal(conf, context);
    }

    @Override
    public void onPartitionsReassigned(Collection<TopicPartition> partitions) {
        journal.write("assigned", "partitions",
                partitions.stream().map(TopicPartition::partition).sorted().toList());
    }

    @Override
    public void onEmit(List<Object> values, KafkaSpoutMessageId id) {
        note("emit", id);
    }

    @Override
    public void onAck(KafkaSpoutMessageId id) {
        note("ack", id);
    }

    @Override
    public void onRetry(KafkaSpoutMessageId id) {
        note("retry", id);
    }

    @Override
    public void onMaxRetryReached(KafkaSpoutMessageId id) {
        note("abandoned", id);
    }

    private void note(String kind, KafkaSpoutMessageId id) {
        journal.write(kind, "id", id.offset() * PARTITIONS + id.partition());
    }
}
