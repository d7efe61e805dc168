package e2e.scenarios;

import com.codahale.metrics.MetricRegistry;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.metrics2.reporters.StormReporter;
import org.apache.storm.policy.IWaitStrategy;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** A spout that is idle twice, emits a number, is idle again, and emits what Kryo does not know. */
public final class Settings implements Scenario {
    public static final class Unregistered {}

    public static final class Wait implements IWaitStrategy {
        private Journal journal;

        @Override
        public void prepare(Map<String, Object> conf, WaitSituation situation) {
            journal = new Journal(conf);
        }

        @Override
        public int idle(int count) {
            if (count < 2) {
                journal.write("idle", "count", count);
            }
            Utils.sleep(5);
            return count + 1;
        }
    }

    public static final class Reporter implements StormReporter {
        @Override
        @SuppressWarnings("deprecation")
        public void prepare(MetricRegistry registry, Map<String, Object> conf, Map<String, Object> own) {
            new Journal(conf).write("reporter", "label", own.get("label"));
        }

        @Override
        public void start() {}

        @Override
        public void stop() {}

        @Override
        public void close() {}
    }

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(Streams.of("value"), 5, Settings::take))
                .addConfiguration("topology.tick.tuple.freq.sec", 1);
        graph.setBolt("sink", new Sink())
                .shuffleGrouping("source")
                .addConfiguration("topology.tick.tuple.freq.sec", 1);
    }

    private static void take(Source source, int turn) {
        try {
            if (turn == 2 || turn == 4) {
                source.collector.emit(new Values(turn == 2 ? turn : new Unregistered()));
            }
        } catch (IllegalArgumentException e) {
            source.journal.write("unserializable", "message", e.getMessage());
        }
    }
}
