package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Bolts in a row, named a, b and so on. Each tuple says what it costs in each. They are grouped by the
 * tuple's number, which deals the tuples out in turn: for equal costs, no fixed set of threads can be used
 * better.
 */
final class Pipeline {
    private Pipeline() {}

    static TopologyBuilder of(int[] executors) {
        List<String> names = new ArrayList<>(List.of("number"));
        for (int i = 0; i < executors.length; i++) {
            names.add(Character.toString('a' + i));
        }
        Fields fields = new Fields(names);
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("number", new Numbers(fields));
        for (int i = 1; i < names.size(); i++) {
            builder.setBolt(names.get(i), new Step(fields, i), executors[i - 1])
                    .fieldsGrouping(names.get(i - 1), new Fields("number"));
        }
        return builder;
    }

    private static final class Numbers extends StagedSpout {
        private static final long serialVersionUID = 1L;

        private final Fields fields;
        private long next;

        Numbers(Fields fields) {
            this.fields = fields;
        }

        @Override
        Values next(Stage stage) {
            Values values = new Values(next++);
            values.addAll(stage.micros);
            return values;
        }

        @Override
        void finish(Map<String, Object> report) {
            report.put("threads", Lives.spans());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(fields);
        }
    }

    private static final class Step extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        private final Fields fields;
        private final int position;
        private transient Cost cost;
        private boolean isTraced;

        Step(Fields fields, int position) {
            this.fields = fields;
            this.position = position;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            cost = new Cost(conf);
            isTraced = conf.containsKey("bench.traced");
            Whereabouts.announce(conf, context);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            if (isTraced) {
                Lives.noteExecute();
            }
            cost.pay(input.getInteger(position));
            collector.emit(new ArrayList<>(input.getValues()));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(fields);
        }
    }
}
