package bench;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** A stretch of one kind of load, and its figures. `Stage` in bench/stages.py explains the settings. */
final class Stage {
    private static final long MILLISECOND = 1_000_000;
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    final boolean drains;
    final List<Integer> micros;
    private final long nanos;
    private final long shiftNanos;
    private final long settlingNanos;
    private final int perSecond;
    private final int window;
    private final boolean isPoisson;
    private final SplittableRandom arrivals = new SplittableRandom(1);

    private long start;
    private long startMillis;
    private long nextDue;
    private long nextShift;

    private long completed;
    private long cpuNanos;
    private int[] latencyMicros = new int[1024];
    private int samples;
    private long settledMicros;
    private int settledSamples;

    Stage(Map<?, ?> settings) {
        nanos = number(settings.get("millis")) * MILLISECOND;
        shiftNanos = number(settings.get("shift_millis")) * MILLISECOND;
        settlingNanos = number(settings.get("settling_millis")) * MILLISECOND;
        perSecond = number(settings.get("per_second"));
        window = number(settings.get("window"));
        isPoisson = (Boolean) settings.get("poisson");
        drains = (Boolean) settings.get("drains");
        micros = ((List<?>) settings.get("micros")).stream().map(Stage::number).toList();
    }

    void begin(long at) {
        start = at;
        startMillis = System.currentTimeMillis() - (System.nanoTime() - at) / MILLISECOND;
        nextDue = at;
        nextShift = at;
        cpuNanos = -SYSTEM.getProcessCpuTime();
    }

    void finish() {
        cpuNanos += SYSTEM.getProcessCpuTime();
    }

    long end() {
        return start + nanos;
    }

    /** A paced stage lasts until all that fell due in it has been sent, however late. */
    boolean isOver(long now) {
        return now >= end() && (perSecond == 0 || nextDue >= end());
    }

    boolean hasDue(long now, long pending) {
        return perSecond == 0 ? window == 0 || pending < window : nextDue <= now;
    }

    /** Returns when the next tuple was due. */
    long takeDue(long now) {
        if (perSecond == 0) {
            return now;
        }
        long due = nextDue;
        nextDue += Math.round((isPoisson ? arrivals.nextExponential() : 1) * 1e9 / perSecond);
        return due;
    }

    /** Whether the keys' frequencies change before the tuple that is due then. */
    boolean takeShift(long due) {
        if (shiftNanos == 0 || due < nextShift) {
            return false;
        }
        nextShift += shiftNanos;
        return true;
    }

    void countAck(long now) {
        completed += now < end() ? 1 : 0;
    }

    void countLatency(long due, long now) {
        if (perSecond == 0) {
            return;
        }
        if (samples == latencyMicros.length) {
            latencyMicros = Arrays.copyOf(latencyMicros, 2 * samples);
        }
        int latency = (int) ((now - due) / 1000);
        latencyMicros[samples++] = latency;
        if (due >= start + settlingNanos) {
            settledMicros += latency;
            settledSamples++;
        }
    }

    Map<String, Object> report() {
        Map<String, Object> report = new HashMap<>();
        report.put("start_nanos", start);
        report.put("start_millis", startMillis);
        report.put("per_second", completed * 1e9 / nanos);
        report.put("cores", (double) cpuNanos / nanos);
        if (settledSamples > 0) {
            Arrays.sort(latencyMicros, 0, samples);
            report.put("mean_millis", Arrays.stream(latencyMicros, 0, samples).average().orElseThrow() / 1e3);
            report.put("p99_millis", latencyMicros[(int) Math.ceil(0.99 * samples) - 1] / 1e3);
            report.put("settled_mean_millis", settledMicros / 1e3 / settledSamples);
        }
        return report;
    }

    private static int number(Object value) {
        return ((Number) value).intValue();
    }
}
