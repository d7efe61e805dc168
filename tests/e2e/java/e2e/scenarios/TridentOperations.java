package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.trident.Batches;
import e2e.kit.trident.Note;
import e2e.kit.trident.Ranges;
import java.util.List;
import org.apache.storm.topology.base.BaseWindowedBolt.Duration;
import org.apache.storm.trident.JoinType;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentState;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseAggregator;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.ReducerAggregator;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.operation.builtin.FirstN;
import org.apache.storm.trident.operation.builtin.MapGet;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.trident.windowing.InMemoryWindowsStoreFactory;
import org.apache.storm.trident.windowing.config.SlidingCountWindow;
import org.apache.storm.trident.windowing.config.TumblingDurationWindow;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Trident's operations, on batches that never fail. */
public final class TridentOperations implements Scenario {
    private static final Fields N = new Fields("n");
    private static final Fields WORD = new Fields("word");
    private static final Fields COUNT = new Fields("count");
    private static final Fields SUM = new Fields("sum");

    private final TridentTopology trident = new TridentTopology();

    @Override
    public void build(Graph graph) {
        Stream feed = trident.newStream("ranges", new Ranges()).parallelismHint(2).shuffle();
        Stream ordered = trident.newStream("batches", new Batches());
        functions(feed);
        partitions(feed);
        aggregates(feed);
        state(feed);
        joins(feed, ordered);
        windows(ordered);
        graph.use(trident.build());
    }

    private void functions(Stream feed) {
        feed.filter(N, new Multiples(3))
                .each(N, new Square(), new Fields("square"))
                .map(tuple -> new Values(tuple.getString(1) + tuple.getLong(2)), new Fields("label"))
                .flatMap(tuple -> List.of(new Values(tuple.get(0)), new Values(tuple.get(0) + "!")))
                .filter(new Note("functions"))
                .parallelismHint(3);
    }

    private void partitions(Stream feed) {
        Stream few = feed.filter(N, new Multiples(7));
        few.partitionBy(WORD).filter(new Note("partitionBy")).parallelismHint(3);
        few.broadcast().filter(new Note("broadcast")).parallelismHint(2);
        few.global().filter(new Note("global")).parallelismHint(2);
        few.batchGlobal().filter(new Note("batchGlobal")).parallelismHint(2);
    }

    private void aggregates(Stream feed) {
        feed.chainedAgg()
                .aggregate(new Count(), COUNT)
                .aggregate(N, new Sum(), SUM)
                .chainEnd()
                .filter(COUNT, new Positive())
                .filter(new Note("chained"));
        feed.aggregate(N, new Greatest(), new Fields("greatest"))
                .filter(new Positive())
                .filter(new Note("reduced"));
        Stream perWord = feed.groupBy(WORD)
                                 .aggregate(N, new Sum(), SUM)
                                 .filter(new Note("grouped"))
                                 .parallelismHint(2);
        perWord.applyAssembly(new FirstN(1, "sum", true)).filter(new Note("first"));
    }

    /**
     * The questions are batches of their own, so each may see any committed count. They stay behind the feed,
     * because the bolt that holds the state takes two batches with one number for the same.
     */
    private void state(Stream feed) {
        TridentState counts = feed.groupBy(WORD)
                                      .persistentAggregate(new MemoryMapState.Factory(), new Count(), COUNT)
                                      .parallelismHint(2);
        counts.newValuesStream().filter(new Note("persisted"));
        feed.persistentAggregate(new MemoryMapState.Factory(), N, new Sum(), SUM)
                .newValuesStream()
                .filter(new Note("total"));
        trident.newStream("questions", new Ranges("ranges"))
                .filter(N, new Multiples(101))
                .groupBy(WORD)
                .stateQuery(counts, WORD, new MapGet(), COUNT)
                .toStream()
                .shuffle()
                .filter(new Note("queried"));
    }

    private void joins(Stream feed, Stream ordered) {
        Stream fours = feed.filter(N, new Multiples(4));
        Stream sixes = ordered.filter(N, new Multiples(6))
                               .each(N, new Square(), new Fields("square"))
                               .project(new Fields("n", "square"));
        Fields joined = new Fields("n", "word", "square");
        trident.merge(fours.project(N), sixes.project(N)).filter(new Note("merged"));
        trident.join(fours, N, sixes, N, joined).filter(new Note("inner")).parallelismHint(2);
        trident.join(fours, N, sixes, N, joined, JoinType.OUTER).filter(new Note("outer"));
    }

    private void windows(Stream ordered) {
        ordered.global()
                .tumblingWindow(60, new InMemoryWindowsStoreFactory(), N, new Total(), SUM)
                .filter(new Note("tumbling"));
        ordered.global()
                .window(SlidingCountWindow.of(150, 50), N, new Total(), SUM)
                .filter(new Note("sliding"));
        ordered.global()
                .window(TumblingDurationWindow.of(Duration.of(500)), N, new Total(), SUM)
                .filter(new Note("timed"));
    }

    private static final class Multiples extends BaseFilter {
        private static final long serialVersionUID = 1;
        private final int divisor;

        Multiples(int divisor) {
            this.divisor = divisor;
        }

        @Override
        public boolean isKeep(TridentTuple tuple) {
            return tuple.getLong(0) % divisor == 0;
        }
    }

    /** Drops what is made of empty batches. */
    private static final class Positive extends BaseFilter {
        private static final long serialVersionUID = 1;

        @Override
        public boolean isKeep(TridentTuple tuple) {
            return tuple.getLong(0) > 0;
        }
    }

    private static final class Square extends BaseFunction {
        private static final long serialVersionUID = 1;

        @Override
        public void execute(TridentTuple tuple, TridentCollector collector) {
            collector.emit(new Values(tuple.getLong(0) * tuple.getLong(0)));
        }
    }

    private static final class Greatest implements ReducerAggregator<Long> {
        private static final long serialVersionUID = 1;

        @Override
        public Long init() {
            return 0L;
        }

        @Override
        public Long reduce(Long greatest, TridentTuple tuple) {
            return Math.max(greatest, tuple.getLong(0));
        }
    }

    private static final class Total extends BaseAggregator<long[]> {
        private static final long serialVersionUID = 1;

        @Override
        public long[] init(Object batch, TridentCollector collector) {
            return new long[1];
        }

        @Override
        public void aggregate(long[] sum, TridentTuple tuple, TridentCollector collector) {
            sum[0] += tuple.getLong(0);
        }

        @Override
        public void complete(long[] sum, TridentCollector collector) {
            collector.emit(new Values(sum[0]));
        }
    }
}
