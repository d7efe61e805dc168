package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerUserContext;
import org.apache.storm.utils.Utils;

/** Records every call of the components' life cycle, as records of the kind "call". */
public final class LifeCycle implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("spout", new Spout());
        graph.setSpout("child", Graph.python("life_cycle_spout.py"), Streams.of("n"));
        graph.setBolt("bolt", new Bolt()).shuffleGrouping("spout");
        graph.addWorkerHook(new Hook());
    }

    private static final class Spout extends Source {
        private static final long serialVersionUID = 1L;

        private String lastCall;

        Spout() {
            super(0);
        }

        @Override
        public void activate() {
            note("activate");
        }

        @Override
        public void nextTuple() {
            if (!"next".equals(lastCall)) {
                note("next");
            }
        }

        @Override
        public void deactivate() {
            note("deactivate");
        }

        @Override
        public void close() {
            note("close");
        }

        private void note(String call) {
            lastCall = call;
            journal.write("call", "name", call);
        }
    }

    private static final class Bolt extends Sink {
        private static final long serialVersionUID = 1L;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            journal.write("start");
        }

        @Override
        public void cleanup() {
            Utils.sleep(Long.getLong("e2e.cleanup.millis", 0));
            journal.write("call", "name", "cleanup");
        }
    }

    private static final class Hook extends BaseWorkerHook {
        private static final long serialVersionUID = 1L;

        private transient Journal journal;

        @Override
        public void start(Map<String, Object> conf, WorkerUserContext context) {
            journal = new Journal(conf);
            journal.write("call", "component", "hook", "name", "start");
        }

        @Override
        public void shutdown() {
            journal.write("call", "component", "hook", "name", "shutdown");
        }
    }
}
