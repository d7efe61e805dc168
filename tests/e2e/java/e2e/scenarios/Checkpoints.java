package e2e.scenarios;

import e2e.kit.Counter;
import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.StatefulPane;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Iterator;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.apache.storm.windowing.TupleWindow;

/**
 * Stateful bolts with their state in memory. One checkpoint fails, once the test has asked for more input.
 */
public final class Checkpoints implements Scenario {
    private static final int ROUND = 20;
    private static final long SPOILER = 30;

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Replayer());
        graph.setBolt("relay", new Step(Streams.of("n"), Step::relay), 2).shuffleGrouping("source");
        graph.setBolt("counter", new Witness(), 2).fieldsGrouping("relay", new Fields("n"));

        graph.setSpout("stateful", numbers());
        graph.setBolt("stateful-window", summer().withTumblingWindow(Count.of(4)).withMessageIdField("n"))
                .shuffleGrouping("stateful");
        graph.setBolt("stateful-sink", new Sink()).shuffleGrouping("stateful-window");

        graph.setSpout("persistent", numbers());
        graph.setBolt("persistent-window", summer().withTumblingWindow(Count.of(4)).withPersistence())
                .shuffleGrouping("persistent");
    }

    private static Source numbers() {
        return new Source(Streams.of("n"), 14, (source, n) -> source.collector.emit(new Values((long) n), n));
    }

    private static StatefulPane summer() {
        return new StatefulPane(Streams.of("total"), Checkpoints::addUp);
    }

    /** A persistent window has no anchors to give, so it may not emit. */
    private static void addUp(StatefulPane pane, TupleWindow window) {
        Iterator<Tuple> tuples = pane.isPersistent() ? window.getIter() : window.get().iterator();
        tuples.forEachRemaining(n -> pane.state.put(0L, pane.state.get(0L, 0L) + n.getLong(0)));
        if (pane.isPersistent()) {
            pane.journal.write("total", "total", pane.state.get(0L));
        } else {
            pane.collector.emit(new Values(pane.state.get(0L)));
        }
    }

    private static final class Replayer extends Source {
        private static final long serialVersionUID = 1L;

        private long next;

        Replayer() {
            super(0);
        }

        @Override
        public void nextTuple() {
            if (next < ROUND || next < 2 * ROUND && journal.isRaised("more")) {
                collector.emit(new Values(next), next++);
            }
        }

        @Override
        public void fail(Object id) {
            super.fail(id);
            collector.emit(new Values(id), id);
        }
    }

    /** Records each step of the protocol, and with a commit the counts that were prepared for it. */
    private static final class Witness extends Counter {
        private static final long serialVersionUID = 1L;

        private transient Object prepared;
        private boolean hasRefused;

        @Override
        public void prePrepare(long txid) {
            if (!hasRefused && state.get(SPOILER) != null) {
                hasRefused = true;
                throw new IllegalStateException("asked to refuse a checkpoint");
            }
            prepared = contents(state);
            journal.write("call", "name", "prepare", "txid", txid);
            if (journal.isRaised("dawdle")) {
                Utils.sleep(300);
            }
        }

        @Override
        public void preCommit(long txid) {
            journal.write("call", "name", "commit", "txid", txid, "counts", prepared);
        }

        @Override
        public void preRollback() {
            journal.write("call", "name", "rollback");
        }
    }
}
