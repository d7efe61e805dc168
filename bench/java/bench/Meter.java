package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.storm.shade.net.minidev.json.JSONValue;

/**
 * Times a run from inside the worker of its spout and sinks: warm up, measure, stop the spout, drain, write a
 * report, and do so again if asked. It only reports; the driver judges whether the totals are right.
 */
final class Meter extends Thread {
    static final String REPORT_PATH = "bench.report";
    static final String WARMUP_MILLIS = "bench.warmup.millis";
    static final String WINDOW_MILLIS = "bench.window.millis";
    static final String SUBMITTED_AT = "bench.submitted.at";
    static final String DELIVERIES_PER_ROOT = "bench.deliveries.per.root";
    private static final String BURSTS_MILLIS = "bench.bursts.millis";
    private static final String RESUMES = "bench.resumes";
    private static final long BURST_MILLIS = 100;
    private static final long REST_MILLIS = 100;
    private static final int BURSTS_PER_STRETCH = 10;
    private static final double QUIET_SHARE = 0.1;
    private static final CompilationMXBean JIT = ManagementFactory.getCompilationMXBean();
    private static final long STALL_LIMIT_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long NUDGE_AFTER_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
    private static final int MOST_NUDGES = 10;
    private static final int TUPLES_PER_NUDGE = 300;

    static final Counter EMITTED = new Counter();
    static final Counter ACKED = new Counter();
    static final Counter FAILED = new Counter();

    private static final List<Counter> SINKS = new CopyOnWriteArrayList<>();
    private static final List<Consumer<Map<String, Object>>> DETAILS = new CopyOnWriteArrayList<>();

    static volatile boolean measuring;
    static volatile boolean stopRequested;
    static volatile boolean spoutStopped;
    static volatile long emitUntil; // even after a stop was requested

    private final Map<String, Object> conf;
    private final boolean acked;

    Meter(Map<String, Object> conf, boolean acked) {
        super("meter");
        setDaemon(true);
        this.conf = Collections.synchronizedMap(new HashMap<>(conf));
        this.acked = acked;
    }

    /** Returns the counter that a sink task adds to once it has dealt with a tuple. */
    static Counter newSink() {
        Counter received = new Counter();
        SINKS.add(received);
        return received;
    }

    /** Lets a component add to the report. It is called after the drain, when the component is idle. */
    static void onReport(Consumer<Map<String, Object>> detail) {
        DETAILS.add(detail);
    }

    @Override
    public void run() {
        try {
            if (conf.containsKey(RESUMES)) {
                announceFlow();
            }
            letJitWork();
            do {
                stopRequested = false;
                Map<String, Object> report = measure();
                drain();
                addTotals(report);
                write(conf, report);
            } while (awaitResumption());
        } catch (InterruptedException shutdown) {
            interrupt();
        }
    }

    private void announceFlow() throws InterruptedException {
        while (received() == 0) {
            Thread.sleep(10);
        }
        announce("flowing");
    }

    private void announce(String event) {
        write(Path.of(conf.get(REPORT_PATH) + "." + event), Map.of());
    }

    /**
     * Under full load the compiler's thread gets a fraction of a core, so the load comes in bursts. They end
     * once the compiler has been all but idle for a stretch, or when their time is up.
     */
    private void letJitWork() throws InterruptedException {
        long stretch = BURSTS_PER_STRETCH * (BURST_MILLIS + REST_MILLIS);
        for (long left = setting(BURSTS_MILLIS, 0); left >= stretch; left -= stretch) {
            long compiling = JIT.getTotalCompilationTime();
            for (int burst = 0; burst < BURSTS_PER_STRETCH; burst++) {
                stopRequested = false;
                Thread.sleep(BURST_MILLIS);
                stopRequested = true;
                Thread.sleep(REST_MILLIS);
            }
            if (JIT.getTotalCompilationTime() - compiling < QUIET_SHARE * stretch) {
                return;
            }
        }
    }

    /** The driver asks for another round with a file of that round's settings. */
    private boolean awaitResumption() throws InterruptedException {
        if (!conf.containsKey(RESUMES)) {
            return false;
        }
        Path request = Path.of(conf.get(REPORT_PATH) + ".resume");
        while (!Files.exists(request)) {
            Thread.sleep(50);
        }
        try {
            conf.putAll(parseSettings(Files.readString(request)));
            Files.delete(request);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return true;
    }

    static void addTotals(Map<String, Object> report) {
        report.put("pid", ProcessHandle.current().pid());
        report.put("emitted", EMITTED.get());
        report.put("acked", ACKED.get());
        report.put("failed", FAILED.get());
        report.put("received", received());
        DETAILS.forEach(detail -> detail.accept(report));
    }

    /** Waits out the warm-up and the window, and begins the report. */
    Map<String, Object> measure() throws InterruptedException {
        Map<String, Object> report = new HashMap<>();
        Thread.sleep(setting(WARMUP_MILLIS));
        announce("measuring");
        long cpuBefore = cpuNanos();
        long start = System.nanoTime();
        long completedBefore = completed();
        measuring = true;
        Thread.sleep(setting(WINDOW_MILLIS));
        measuring = false;
        report.put("window_completed", completed() - completedBefore);
        report.put("window_nanos", System.nanoTime() - start);
        report.put("window_cpu_nanos", cpuNanos() - cpuBefore);
        return report;
    }

    /**
     * With batching, Storm can leave part of a batch unsent until more follows it, so a few more are sent.
     */
    private void drain() throws InterruptedException {
        stopRequested = true;
        long lastProgress = System.nanoTime();
        int nudges = setting("topology.producer.batch.size", 1) > 1 ? MOST_NUDGES : 0;
        while (!isDrained() && System.nanoTime() - lastProgress < STALL_LIMIT_NANOS) {
            long before = completed();
            Thread.sleep(20);
            if (completed() != before) {
                lastProgress = System.nanoTime();
            } else if (nudges > 0 && System.nanoTime() - lastProgress > NUDGE_AFTER_NANOS) {
                nudges--;
                emitUntil = EMITTED.get() + TUPLES_PER_NUDGE;
                lastProgress = System.nanoTime();
            }
        }
    }

    private boolean isDrained() {
        return spoutStopped && EMITTED.get() >= emitUntil
                && received() >= EMITTED.get() * setting(DELIVERIES_PER_ROOT)
                && (!acked || ACKED.get() + FAILED.get() >= EMITTED.get());
    }

    private long completed() {
        return acked ? ACKED.get() : received() / setting(DELIVERIES_PER_ROOT);
    }

    static long received() {
        return SINKS.stream().mapToLong(Counter::get).sum();
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private long setting(String key) {
        return ((Number) conf.get(key)).longValue();
    }

    long setting(String key, long fallback) {
        return conf.containsKey(key) ? setting(key) : fallback;
    }

    /** For settings that no cluster has parsed. */
    static Map<String, Object> parseSettings(String json) {
        Map<String, Object> conf = new HashMap<>();
        ((Map<?, ?>) JSONValue.parse(json)).forEach((key, value) -> conf.put((String) key, value));
        return conf;
    }

    static void write(Map<String, Object> conf, Map<String, Object> report) {
        write(Path.of((String) conf.get(REPORT_PATH)), report);
    }

    private static void write(Path path, Map<String, Object> report) {
        try {
            Path draft = Files.writeString(Path.of(path + ".draft"), JSONValue.toJSONString(report));
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
