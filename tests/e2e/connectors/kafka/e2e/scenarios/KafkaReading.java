package e2e.scenarios;

import e2e.kafka.Clients;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** Two tasks read a topic at least once, and a bolt fails each multiple of 100 the first time. */
public final class KafkaReading implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("spout", new Reader(), 2);
        graph.setBolt("judge", new Step(Streams.none(), KafkaReading::judge), 2)
                .fieldsGrouping("spout", new Fields("key"));
    }

    private static void judge(Step step, Tuple input) {
        int n = Clients.number(input);
        if (n % 100 == 0 && step.held.stream().noneMatch(failed -> Clients.number(failed) == n)) {
            step.held.add(input);
            step.collector.fail(input);
        } else {
            step.journal.write("received", "fields", input.getFields().toList(), "values", input.getValues());
            step.ack(input);
        }
    }

    private static final class Reader extends KafkaSpout<String, String> {
        private static final long serialVersionUID = 1L;

        private transient Journal journal;

        Reader() {
            super(Clients.reading("readers").build());
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            journal = new Journal(conf, context);
            super.open(conf, context, collector);
        }

        @Override
        public void activate() {
            super.activate();
            journal.write("activated");
        }

        @Override
        public void deactivate() {
            super.deactivate();
            journal.write("deactivated");
        }
    }
}
