package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.trident.Batches;
import e2e.kit.trident.Feed;
import e2e.kit.trident.Note;
import e2e.kit.trident.Partitions;
import e2e.kit.trident.Ranges;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.stream.LongStream;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.FailedException;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;

/**
 * Counts words from each kind of spout. One batch fails on its way, and one after it has changed the state.
 */
public final class TridentReplays implements Scenario {
    private static final Fields WORD = new Fields("word");
    private static final Fields COUNT = new Fields("count");

    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        count("batch", trident.newStream("batch", new Batches()), true);
        count("transactional", trident.newStream("transactional", new Ranges()).parallelismHint(2), true);
        count("partitioned",
                trident.newStream("partitioned", new Partitions.Transactional()).parallelismHint(2), true);
        count("opaque", trident.newStream("opaque", new Partitions.Opaque()).parallelismHint(2), true);
        count("plain", trident.newStream("plain", new Plain()),
                false); // it promises nothing of a failed commit
        graph.use(trident.build());
    }

    private static void count(String name, Stream feed, boolean failsCommit) {
        Stream checked = feed.shuffle().filter(new Fields("n"), new FailOnce(name, "processing", 150));
        checked.aggregate(new Count(), COUNT).filter(new Note(name + " batch"));
        checked.groupBy(WORD)
                .persistentAggregate(new MemoryMapState.Factory(), new Count(), COUNT)
                .parallelismHint(2)
                .newValuesStream()
                .filter(new Note(name))
                .filter(COUNT, new FailOnce(name, "commit", failsCommit ? 130 : Long.MAX_VALUE));
    }

    /** Fails the first batch in which a number reaches the limit. */
    private static final class FailOnce extends BaseFilter {
        private static final long serialVersionUID = 1;
        private final String spout;
        private final String phase;
        private final long limit;
        private transient Journal journal;
        private boolean hasFailed;

        FailOnce(String spout, String phase, long limit) {
            this.spout = spout;
            this.phase = phase;
            this.limit = limit;
        }

        @Override
        public void prepare(Map<String, Object> conf, TridentOperationContext context) {
            journal = new Journal(conf);
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            if (hasFailed || tuple.getLong(0) < limit) {
                return true;
            }
            hasFailed = true;
            journal.write("failed", "spout", spout, "phase", phase);
            throw new FailedException();
        }
    }

    private static final class Plain extends BaseRichSpout {
        private static final long serialVersionUID = 1;
        private transient Queue<Long> unsent;
        private transient SpoutOutputCollector collector;
        private transient Journal journal;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
            journal = new Journal(conf);
            unsent = new ArrayDeque<>();
            LongStream.range(0, new Feed(conf).length()).forEach(unsent::add);
        }

        @Override
        public void nextTuple() {
            Long n = unsent.poll();
            if (n != null) {
                collector.emit(Feed.record(n), n);
            }
        }

        @Override
        public void ack(Object n) {
            journal.write("ack", "id", n);
        }

        @Override
        public void fail(Object n) {
            unsent.add((Long) n);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(Feed.FIELDS);
        }
    }
}
