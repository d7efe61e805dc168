package e2e.scenarios;

import e2e.kafka.Clients;
import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Step;
import e2e.kit.Streams;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.utils.Utils;

/**
 * A spout that gives a record up after two replays, which come at once. The sinks are slow, so that a kill
 * finds records on their way.
 */
public final class KafkaKills implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("spout",
                new KafkaSpout<>(Clients.reading("readers").setRetry(Clients.retries(2)).build()), 2);
        graph.setBolt("relay",
                     new Step(Streams.of("topic", "partition", "offset", "key", "value"), Step::relay), 2)
                .shuffleGrouping("spout");
        graph.setBolt("sink", new Step(Streams.none(), KafkaKills::receive), 2)
                .fieldsGrouping("relay", new Fields("key"));
    }

    private static void receive(Step step, Tuple input) {
        Utils.sleep(5);
        step.journal.write("seen", "id", Clients.number(input));
        step.ack(input);
    }
}
