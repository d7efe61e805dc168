package bench;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** What a tuple costs: a wait, or a fixed amount of arithmetic, which takes longer when it is preempted. */
public final class Cost {
    /** With this setting a cost is computed, and without it waited. */
    private static final String ROUNDS_PER_MICRO = "bench.rounds.per.micro";

    private final double roundsPerMicro;
    private long state = 1;

    Cost(Map<String, Object> conf) {
        roundsPerMicro = ((Number) conf.getOrDefault(ROUNDS_PER_MICRO, 0)).doubleValue();
    }

    /** Prints this machine's rounds per microsecond, so that every run of a comparison does the same work. */
    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Cost cost = new Cost(Map.of());
        long rounds = 100_000;
        double[] speeds = new double[2001];
        for (int i = 0; i < speeds.length; i++) {
            long before = threads.getCurrentThreadCpuTime();
            cost.compute(rounds);
            speeds[i] = rounds * 1e3 / (threads.getCurrentThreadCpuTime() - before);
        }
        Arrays.sort(speeds);
        System.out.println(speeds[speeds.length / 2]);
    }

    void pay(int micros) {
        if (roundsPerMicro > 0) {
            compute(Math.round(micros * roundsPerMicro));
            return;
        }
        long end = System.nanoTime() + 1000L * micros;
        for (long left = 1000L * micros; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
    }

    /** Each round needs the one before, so no compiler can skip or overlap them. */
    private void compute(long rounds) {
        long x = state;
        for (long i = 0; i < rounds; i++) {
            x = (x ^ (x >>> 29)) * 0x9e3779b97f4a7c15L + 1;
        }
        state = x;
    }
}
