package e2e.scenarios;

import e2e.kit.Counter;
import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.StatefulPane;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.TreeSet;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/**
 * A stateful bolt and a persistent window count each number apart, so that no replay can make up for a loss.
 */
public final class DurableCounts implements Scenario {
    private static final int WINDOW = 25;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Log()).setMaxSpoutPending(200);
        graph.setBolt("relay", new Step(Streams.of("n"), Step::relay), 2).shuffleGrouping("source");
        graph.setBolt("counter", new ReportingCounter(), 2).fieldsGrouping("relay", new Fields("n"));
        graph.setBolt("window", new ReportingPane().withTumblingWindow(Count.of(WINDOW)).withPersistence())
                .shuffleGrouping("relay");
    }

    private static void reportIfAsked(Journal journal, KeyValueState<Long, Long> state) {
        if (journal.isRaised("report")) {
            journal.write("counts", "counts", Counter.contents(state));
        }
    }

    private static final class ReportingCounter extends Counter {
        private static final long serialVersionUID = 1L;

        @Override
        public void preCommit(long txid) {
            reportIfAsked(journal, state);
        }
    }

    private static final class ReportingPane extends StatefulPane {
        private static final long serialVersionUID = 1L;

        ReportingPane() {
            super(Streams.none(),
                    (pane, window) -> window.getIter().forEachRemaining(n -> Counter.count(pane.state, n)));
        }

        @Override
        public void preCommit(long txid) {
            reportIfAsked(journal, state);
        }
    }

    /**
     * Reads the numbers as a consumer reads a log: the file "offset" has the first that is not acked, and a
     * new worker starts there. Once stopped, it adds a window of padding, to push the last numbers through.
     */
    private static final class Log extends Source {
        private static final long serialVersionUID = 1L;

        private final TreeSet<Long> unacked = new TreeSet<>();
        private final TreeSet<Long> failed = new TreeSet<>();
        private transient Path file;
        private long saved;
        private long next;
        private long end = -1;

        Log() {
            super(0);
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            file = Path.of((String) conf.get("e2e.directory"), "offset");
            try {
                saved = next = Files.exists(file) ? Long.parseLong(Files.readString(file)) : 0;
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        @Override
        public void nextTuple() {
            save(unacked.isEmpty() ? next : unacked.first());
            if (!failed.isEmpty()) {
                emit(failed.pollFirst());
            } else if (end >= 0 ? next < end + WINDOW : !journal.isRaised("stop")) {
                emit(next++);
                Utils.sleep(1);
            } else if (end < 0 && unacked.isEmpty()) {
                end = next;
                journal.write("end", "end", end, "padded", end + WINDOW);
            }
        }

        private void emit(long n) {
            unacked.add(n);
            collector.emit(new Values(n), n);
        }

        private void save(long offset) {
            if (offset == saved) {
                return;
            }
            try {
                Path draft = Files.writeString(Path.of(file + ".draft"), Long.toString(offset));
                Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
            saved = offset;
        }

        @Override
        public void ack(Object id) {
            unacked.remove(id);
        }

        @Override
        public void fail(Object id) {
            super.fail(id);
            failed.add((Long) id);
        }
    }
}
