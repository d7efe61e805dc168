package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Streams;
import java.util.Map;
import org.apache.storm.hooks.BaseWorkerHook;
import org.apache.storm.task.WorkerUserContext;

/** Two worker hooks around one spout. The first throws from the call that e2e.faulty names. */
public final class WorkerHooks implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.addWorkerHook(new Hook("first"));
        graph.addWorkerHook(new Hook("second"));
        graph.setSpout("source",
                new Source(Streams.none(), 1,
                        (source, n)
                                -> source.journal.write(
                                        "resource", "value", source.context.getResource("hooks"))));
    }

    private static final class Hook extends BaseWorkerHook {
        private static final long serialVersionUID = 1L;

        private final String name;
        private transient Journal journal;
        private transient Object faulty;

        Hook(String name) {
            this.name = name;
        }

        @Override
        public void start(Map<String, Object> conf, WorkerUserContext context) {
            journal = new Journal(conf);
            faulty = conf.get("e2e.faulty");
            context.setResource("hooks", context.getResource("hooks") + ", " + name);
            record
            ("start");
        }

        @Override
        public void shutdown() {
            record
            ("shutdown");
        }

        private void record(String call) {
            journal.write(call, "component", "hook", "name", name);
            if (name.equals("first") && call.equals(faulty)) {
                throw new AssertionError("no " + call + " today");
            }
        }
    }
}
