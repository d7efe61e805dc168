package bench;

import java.util.Map;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Every key in turn, in a scattered order, shuffled over relays and then grouped to as many counters. */
final class Keys {
    private static final String PREFIX = "user";
    private static final long STRIDE = 7_368_787;

    private Keys() {}

    static TopologyBuilder of(int keys, int tasksPerBolt) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("keys", new Users(keys));
        builder.setBolt("relay", new Chain.Relay("word"), tasksPerBolt).shuffleGrouping("keys");
        builder.setBolt("count", new Count(), tasksPerBolt).fieldsGrouping("relay", new Fields("word"));
        return builder;
    }

    private static final class Users extends MeteredSpout {
        private static final long serialVersionUID = 1L;

        private final int keys;

        Users(int keys) {
            super(true);
            this.keys = keys;
        }

        @Override
        Values valuesOf(Long sequence) {
            return new Values(PREFIX + sequence % keys * STRIDE % keys);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }
    }

    private static final class Count extends Words.Count {
        private static final long serialVersionUID = 1L;

        /** Sums in place of a million counts: `check_keys` in bench/keys.py says what they prove. */
        @Override
        Map<String, Long> describe(Map<String, Long> counts) {
            long squares = 0;
            long weighted = 0;
            for (Map.Entry<String, Long> entry : counts.entrySet()) {
                squares += entry.getValue() * entry.getValue();
                weighted += entry.getValue() * Long.parseLong(entry.getKey().substring(PREFIX.length()));
            }
            return Map.of("keys", (long) counts.size(), "squares", squares, "weighted", weighted);
        }
    }
}
