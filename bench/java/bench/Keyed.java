package bench;

import exchange.Zipf;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

/** Skewed keys into a costly bolt that keeps state for each: the Elasticutor paper's micro-benchmark. */
final class Keyed {
    private static final int KEYS = 10_000;
    private static final int PAYLOAD_BYTES = 128;
    private static final int STATE_BYTES = 32 * 1024;
    private static final Queue<Count> COUNTS = new ConcurrentLinkedQueue<>();

    private Keyed() {}

    static TopologyBuilder of(Repartitioned.Placing placing, int micros, double skew, int cores) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("keys", new Keys(skew, cores));
        placing.add(builder, "count", new Count(micros), "keys", "key");
        return builder;
    }

    /** One key's tuples so far. The digest depends on their order. */
    private static final class Tally {
        long tuples;
        long digest;

        void add(byte[] payload) {
            tuples++;
            digest = 31 * digest + ByteBuffer.wrap(payload).getLong();
        }
    }

    private static final class Keys extends StagedSpout {
        private static final long serialVersionUID = 1L;
        private static final int RANKINGS = 8;
        private static final int DRAWS = 15;

        /** Which key has each rank, and the share that a fields grouping then gives its busiest task. */
        private record Ranking(List<Integer> keys, double busiestShare) {}

        private final double skew;
        private final int cores;
        private transient Zipf zipf;
        private transient SplittableRandom random;
        private transient List<Ranking> rankings;
        private transient Tally[] sent;
        private int shifts;

        Keys(double skew, int cores) {
            this.skew = skew;
            this.cores = cores;
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            super.open(conf, context, collector);
            zipf = new Zipf(KEYS, skew);
            random = new SplittableRandom(1);
            Random shuffler = new Random(1);
            int[] tasks = IntStream.range(0, KEYS).map(this::taskOf).toArray();
            rankings = Stream.generate(() -> typicalRanking(shuffler, tasks)).limit(RANKINGS).toList();
            sent = Stream.generate(Tally::new).limit(KEYS).toArray(Tally[] ::new);
        }

        @Override
        Values next(Stage stage) {
            Integer key = rankings.get(shifts % RANKINGS).keys().get(zipf.draw(random));
            byte[] payload = new byte[PAYLOAD_BYTES];
            random.nextBytes(payload);
            Values values = new Values(key, sent[key].tuples, payload);
            sent[key].add(payload);
            return values;
        }

        @Override
        void shift() {
            shifts++;
        }

        @Override
        void finish(Map<String, Object> report) {
            int[] holders = new int[KEYS];
            boolean[] isRight = new boolean[KEYS];
            for (Count count : COUNTS) {
                count.tallies.forEach((key, tally) -> {
                    holders[key]++;
                    isRight[key] = tally.tuples == sent[key].tuples && tally.digest == sent[key].digest;
                });
            }
            IntStream used = IntStream.range(0, KEYS).filter(key -> sent[key].tuples > 0);
            report.put("wrong_keys", used.filter(key -> holders[key] != 1 || !isRight[key]).count());
            report.put("out_of_sequence", COUNTS.stream().mapToLong(count -> count.outOfSequence).sum());
            report.put("hottest_share", zipf.share(0));
            report.put(
                    "busiest_share", rankings.stream().mapToDouble(Ranking::busiestShare).sum() / RANKINGS);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("key", "serial", "payload"));
        }

        private int taskOf(int key) {
            return TupleUtils.chooseTaskIndex(List.of(key), cores);
        }

        /**
         * A run sees few rankings, so each is the median of several: neither kind nor cruel to static tasks.
         */
        private Ranking typicalRanking(Random shuffler, int[] tasks) {
            List<Integer> keys = new ArrayList<>(IntStream.range(0, KEYS).boxed().toList());
            Ranking[] draws = new Ranking[DRAWS];
            for (int draw = 0; draw < DRAWS; draw++) {
                Collections.shuffle(keys, shuffler);
                double[] shares = new double[cores];
                for (int rank = 0; rank < KEYS; rank++) {
                    shares[tasks[keys.get(rank)]] += zipf.share(rank);
                }
                draws[draw] = new Ranking(List.copyOf(keys), Arrays.stream(shares).max().orElseThrow());
            }
            Arrays.sort(draws, Comparator.comparingDouble(Ranking::busiestShare));
            return draws[DRAWS / 2];
        }
    }

    private static final class Count extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        private final int micros;
        private transient Cost cost;
        private transient Map<Integer, Tally> tallies;
        private transient ByteBuffer latestPayloads;
        private long outOfSequence;

        Count(int micros) {
            this.micros = micros;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            cost = new Cost(conf);
            tallies = new HashMap<>();
            latestPayloads = ByteBuffer.allocate(STATE_BYTES);
            COUNTS.add(this);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            // Read before the cost and written after it, so that two threads in one task would show.
            Tally tally = tallies.computeIfAbsent(input.getInteger(0), key -> new Tally());
            outOfSequence += input.getLong(1) == tally.tuples ? 0 : 1;
            cost.pay(micros);
            tally.add(input.getBinary(2));
            (latestPayloads.hasRemaining() ? latestPayloads : latestPayloads.clear()).put(input.getBinary(2));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
