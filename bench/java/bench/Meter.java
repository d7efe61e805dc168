package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.storm.shade.net.minidev.json.JSONValue;

/**
 * Times a run from inside the worker of its spout and sinks: warm up, measure, stop the spout, drain, write a
 * report. It only reports; the driver judges whether the totals are right.
 */
final class Meter extends Thread {
    static final String REPORT_PATH = "bench.report";
    static final String WARMUP_MILLIS = "bench.warmup.millis";
    static final String WINDOW_MILLIS = "bench.window.millis";
    static final String SUBMITTED_AT = "bench.submitted.at";
    static final String DELIVERIES_PER_ROOT = "bench.deliveries.per.root";
    private static final long STALL_LIMIT_NANOS = TimeUnit.SECONDS.toNanos(5);

    static final Counter EMITTED = new Counter();
    static final Counter ACKED = new Counter();
    static final Counter FAILED = new Counter();

    private static final List<Counter> SINKS = new CopyOnWriteArrayList<>();
    private static final List<Consumer<Map<String, Object>>> DETAILS = new CopyOnWriteArrayList<>();

    static volatile boolean measuring;
    static volatile boolean stopRequested;
    static volatile boolean spoutStopped;

    private final Map<String, Object> conf;
    private final boolean acked;

    Meter(Map<String, Object> conf, boolean acked) {
        super("meter");
        setDaemon(true);
        this.conf = conf;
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
            Map<String, Object> report = new HashMap<>();
            Thread.sleep(setting(WARMUP_MILLIS));
            measure(report);
            drain();
            report.put("pid", ProcessHandle.current().pid());
            report.put("emitted", EMITTED.get());
            report.put("acked", ACKED.get());
            report.put("failed", FAILED.get());
            report.put("received", received());
            DETAILS.forEach(detail -> detail.accept(report));
            write(conf, report);
        } catch (InterruptedException shutdown) {
            interrupt();
        }
    }

    private void measure(Map<String, Object> report) throws InterruptedException {
        long cpuBefore = cpuNanos();
        long start = System.nanoTime();
        long completedBefore = completed();
        measuring = true;
        Thread.sleep(setting(WINDOW_MILLIS));
        measuring = false;
        report.put("window_completed", completed() - completedBefore);
        report.put("window_nanos", System.nanoTime() - start);
        report.put("window_cpu_nanos", cpuNanos() - cpuBefore);
    }

    private void drain() throws InterruptedException {
        stopRequested = true;
        long lastProgress = System.nanoTime();
        while (!isDrained() && System.nanoTime() - lastProgress < STALL_LIMIT_NANOS) {
            long before = completed();
            Thread.sleep(20);
            if (completed() != before) {
                lastProgress = System.nanoTime();
            }
        }
    }

    private boolean isDrained() {
        return spoutStopped && received() >= EMITTED.get() * setting(DELIVERIES_PER_ROOT)
                && (!acked || ACKED.get() + FAILED.get() >= EMITTED.get());
    }

    private long completed() {
        return acked ? ACKED.get() : received() / setting(DELIVERIES_PER_ROOT);
    }

    private static long received() {
        return SINKS.stream().mapToLong(Counter::get).sum();
    }

    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private long setting(String key) {
        return ((Number) conf.get(key)).longValue();
    }

    static void write(Map<String, Object> conf, Map<String, Object> report) {
        Path path = Path.of((String) conf.get(REPORT_PATH));
        try {
            Path draft = Files.writeString(Path.of(path + ".draft"), JSONValue.toJSONString(report));
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
