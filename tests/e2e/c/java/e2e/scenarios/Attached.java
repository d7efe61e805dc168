package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.tuple.Values;

/** A slow C bolt, whose lanes all enter Java for a grouping. That notes when Java sees one of them end. */
public final class Attached implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("lines",
                new Source(Streams.of("line"), 5000, (source, n) -> source.collector.emit(new Values(n))));
        graph.setBolt("count", Graph.shell("./specimens.so", "dawdler"),
                     Streams.of("line", "count", "thread"), 1)
                .shuffleGrouping("lines");
        graph.setBolt("sink", new Step(Streams.none(), Step::ack)).customGrouping("count", new Watcher());
    }

    private static final class Watcher implements CustomStreamGrouping {
        private static final long serialVersionUID = 1L;
        private transient Set<Thread> threads;
        private transient List<Integer> targets;
        private transient Journal journal;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
            this.targets = targets;
            threads = new HashSet<>();
            journal = new Journal(context.getConf());
        }

        @Override
        public List<Integer> chooseTasks(int sender, List<Object> values) {
            Thread thread = Thread.currentThread();
            if (threads.add(thread)) {
                Step.inBackground(() -> awaitEnd(thread));
            }
            return targets;
        }

        private void awaitEnd(Thread thread) {
            try {
                thread.join();
                journal.write("ended");
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
