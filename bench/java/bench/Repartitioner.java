package bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.storm.topology.IBasicBolt;

/**
 * The resource-centric way to balance a bolt: each executor keeps one thread, and shards of keys move between
 * executors. For that it pauses the sender, drains the topology, moves the state, changes the routes and
 * resumes.
 *
 * <p>It has every advantage that one process allows. It runs on the only sender's thread, so it sees each
 * tuple and pauses at no cost, and state moves by reference. The drain is what is left.
 */
final class Repartitioner {
    private static final long REVIEW_NANOS = 50_000_000;
    private static final double TOLERANCE = 1.05;

    private static Repartitioner instance;

    final int shards;
    final int executors;

    // Shared with the executors.
    private final List<Map<Integer, IBasicBolt>> holdings = new ArrayList<>();
    private final AtomicInteger prepared = new AtomicInteger();

    private final int[] routes;
    private final Shares shares;
    private long reviewedAt = System.nanoTime();
    private int[] plan;
    private long pausedAt;
    private final List<Map<String, Long>> pauses = new ArrayList<>();

    private Repartitioner(Map<?, ?> settings) {
        shards = ((Number) settings.get("shards")).intValue();
        executors = ((Number) settings.get("executors")).intValue();
        routes = IntStream.range(0, shards).map(shard -> shard % executors).toArray();
        shares = new Shares(shards);
        for (int i = 0; i < executors; i++) {
            holdings.add(new ConcurrentHashMap<>());
        }
    }

    /** The worker's one, or null if the topology has none. */
    static synchronized Repartitioner of(Map<String, Object> conf) {
        if (instance == null && conf.get("bench.repartitioner") instanceof Map<?, ?> settings) {
            instance = new Repartitioner(settings);
        }
        return instance;
    }

    /** Takes an executor's first shards, and returns those that it holds from then on. */
    Map<Integer, IBasicBolt> enrol(int executor, Map<Integer, IBasicBolt> first) {
        holdings.get(executor).putAll(first);
        prepared.incrementAndGet();
        return holdings.get(executor);
    }

    /** The sender's. Returns the executor for one more tuple of the shard. */
    int route(int shard) {
        shares.count(shard);
        return routes[shard];
    }

    /**
     * The sender's: whether it may emit. The drain waits for acks, since what a key's old executor has
     * emitted must also arrive before anything from its new one.
     */
    boolean admits(long now, long pending) {
        if (plan == null && now - reviewedAt >= REVIEW_NANOS && prepared.get() == executors) {
            review(now);
        }
        if (plan != null && pending == 0) {
            migrate(now);
        }
        return plan == null;
    }

    List<Map<String, Long>> pauses() {
        return pauses;
    }

    private void review(long now) {
        reviewedAt = now;
        if (shares.update() && isUnbalanced()) {
            pausedAt = now;
            plan = balance();
        }
    }

    /** Whether some executor has too much, by more than chance explains. */
    private boolean isUnbalanced() {
        double[] loads = new double[executors];
        double[] variances = new double[executors];
        for (int shard = 0; shard < shards; shard++) {
            loads[routes[shard]] += shares.means[shard];
            variances[routes[shard]] += shares.variances[shard];
        }
        double mean = Arrays.stream(loads).average().orElseThrow();
        double attainable = Math.max(mean, Arrays.stream(shares.means).max().orElseThrow());
        double luck = 2 * Math.log(executors); // the square of the largest of that many normal errors
        return IntStream.range(0, executors)
                .anyMatch(i -> loads[i] - Math.sqrt(luck * variances[i]) > TOLERANCE * attainable);
    }

    /** The heaviest shard first, each to the lightest executor. Moves are free here, so none is spared. */
    private int[] balance() {
        double[] loads = new double[executors];
        PriorityQueue<Integer> lightest = new PriorityQueue<>(Comparator.comparingDouble(i -> loads[i]));
        IntStream.range(0, executors).forEach(lightest::add);
        Integer[] heaviestFirst = IntStream.range(0, shards).boxed().toArray(Integer[] ::new);
        Arrays.sort(heaviestFirst, Comparator.comparingDouble(shard -> - shares.means[shard]));
        int[] balanced = new int[shards];
        for (int shard : heaviestFirst) {
            int executor = lightest.remove();
            balanced[shard] = executor;
            loads[executor] += shares.means[shard];
            lightest.add(executor);
        }
        return balanced;
    }

    private void migrate(long now) {
        for (int shard = 0; shard < shards; shard++) {
            holdings.get(plan[shard]).put(shard, holdings.get(routes[shard]).remove(shard));
            routes[shard] = plan[shard];
        }
        plan = null;
        reviewedAt = System.nanoTime();
        pauses.add(Map.of(
                "start_nanos", pausedAt, "drain_nanos", now - pausedAt, "move_nanos", reviewedAt - now));
    }
}
