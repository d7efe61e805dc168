package bora.bridge;

import com.codahale.metrics.Gauge;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Constants;
import org.apache.storm.metrics2.RateCounter;
import org.apache.storm.metrics2.StormMetricRegistry;
import org.apache.storm.utils.Utils;

/**
 * Shows what the engine counts for one task, of any host, under Storm's names. As on Storm, a stream's
 * metrics appear with its first tuple. The metrics thread makes every call, once a second.
 */
final class BuiltInMetrics {
    private static final int RECENT_READINGS = 10;
    private static final int CAPACITY_READINGS = 600;
    private static final double MILLIS_PER_NANO = 1e-6;
    private static final double NANOS_PER_SECOND = 1e9;
    /** Storm's stand-in for a rate of 0, which makes a stuck queue's sojourn time huge but finite. */
    private static final double LEAST_ARRIVAL_RATE = 1e-5;

    /** Storm's counters can only be added to. */
    private static final class Total {
        private final RateCounter counter;
        private long shown;

        Total(RateCounter counter) {
            this.counter = counter;
        }

        void raiseTo(long total) {
            if (total > shown) {
                counter.inc(total - shown);
                shown = total;
            }
        }
    }

    private final StormMetricRegistry registry;
    private final Plan plan;
    private final Plan.Component component;
    private final int task;
    private final boolean isSpout;
    private final long[] figures;
    private final Map<String, Total> totals = new HashMap<>();
    private final Map<String, MovingRatio> ratios = new HashMap<>();
    private final Map<String, Double> measures = new ConcurrentHashMap<>();
    private final MovingRatio arrivalRate = new MovingRatio(RECENT_READINGS, NANOS_PER_SECOND);
    private volatile int queued;
    private long busyNanos;
    /** Of the executors that it has been the first task of, which a rebalance changes. */
    private long executorBusyNanos;

    BuiltInMetrics(StormMetricRegistry registry, Plan plan, int task, boolean isSpout) {
        this.registry = registry;
        this.plan = plan;
        this.task = task;
        this.isSpout = isSpout;
        component = plan.componentOfTask[task];
        figures = new long[Engine.METERS + (restMeter() + 1) * Engine.COUNT_KINDS];
        Engine.figures(task, figures);
        if (!isSpout) {
            registerQueue((int) Math.min(figures[Engine.CAPACITY], Integer.MAX_VALUE));
        }
    }

    private void registerQueue(int capacity) {
        queueGauge("capacity", () -> capacity);
        queueGauge("population", () -> queued);
        queueGauge("pct_full", () -> (float) queued / Math.max(capacity, 1));
        queueGauge("arrival_rate_secs", arrivalRate);
        queueGauge("sojourn_time_ms",
                () -> 1000.0 * queued / Math.max(arrivalRate.getValue(), LEAST_ARRIVAL_RATE));
    }

    private <T> void queueGauge(String name, Gauge<T> gauge) {
        registry.gauge("receive-queue-" + name, gauge, component.id, task);
    }

    /** The first task of its executor. */
    int firstOfExecutor() {
        return (int) figures[Engine.FIRST_OF_EXECUTOR];
    }

    /** From the last call to the last refresh. */
    long takeBusyNanos() {
        long before = busyNanos;
        busyNanos = sum(Engine.COUNT_BUSY);
        return busyNanos - before;
    }

    /** {@code uptime} is in nanoseconds. */
    void refresh(long uptime) {
        Engine.figures(task, figures);
        showMeasures();
        showTotal("__reported-error-count", null, figures[Engine.ERRORS]);
        for (int meter = 0; meter < component.streams.length; meter++) {
            showOutput(meter, component.streams[meter]);
        }
        if (isSpout) {
            showStall("__skipped-inactive-ms", Engine.STALL_INACTIVE);
            showStall("__skipped-backpressure-ms", Engine.STALL_BACKPRESSURE);
            showStall("__skipped-max-spout-ms", Engine.STALL_MAX_PENDING);
            return;
        }
        for (int i = 0; i < component.inputSources.length; i++) {
            showInput(component.streams.length + i, component.inputSources[i], component.inputStreams[i]);
        }
        showInput(restMeter(), Constants.SYSTEM_COMPONENT_ID, Constants.SYSTEM_TICK_STREAM_ID);
        queued = (int) figures[Engine.QUEUED];
        arrivalRate.add(sum(Engine.COUNT_EXECUTED) + queued, uptime);
    }

    /** Storm shows a bolt executor's capacity at its first task, on the default stream. */
    void showCapacity(long moreBusyNanos, long uptime) {
        executorBusyNanos += moreBusyNanos;
        if (!isSpout && executorBusyNanos > 0) {
            ratio("__capacity", Utils.DEFAULT_STREAM_ID, CAPACITY_READINGS, 1).add(executorBusyNanos, uptime);
        }
    }

    private void showMeasures() {
        byte[] json = Engine.measures(task);
        if (json == null) {
            return;
        }
        ((Map<?, ?>) StormJson.parse(new String(json, StandardCharsets.UTF_8))).forEach((key, value) -> {
            String name = (String) key;
            if (measures.put(name, ((Number) value).doubleValue()) == null) {
                Gauge<Double> gauge = () -> measures.get(name);
                registry.gauge(name, gauge, component.id, task);
            }
        });
    }

    private void showOutput(int meter, String stream) {
        if (count(meter, Engine.COUNT_EMITTED) > 0) {
            showTotal("__emit-count-" + stream, stream, count(meter, Engine.COUNT_EMITTED));
            showTotal("__transfer-count-" + stream, stream, count(meter, Engine.COUNT_TRANSFERRED));
            showOutcomes(meter, stream, stream, "__complete-latency-");
        }
    }

    private void showInput(int meter, String source, String stream) {
        long executed = count(meter, Engine.COUNT_EXECUTED);
        if (executed > 0) {
            String key = source + ":" + stream;
            showTotal("__execute-count-" + key, stream, executed);
            showLatency("__execute-latency-" + key, stream, count(meter, Engine.COUNT_BUSY), executed);
            showOutcomes(meter, key, stream, "__process-latency-");
        }
    }

    private void showOutcomes(int meter, String key, String stream, String latencyPrefix) {
        if (count(meter, Engine.COUNT_ACKED) > 0) {
            showTotal("__ack-count-" + key, stream, count(meter, Engine.COUNT_ACKED));
            showLatency(latencyPrefix + key, stream, count(meter, Engine.COUNT_LATENCY),
                    count(meter, Engine.COUNT_LATENCY_SAMPLES));
        }
        if (count(meter, Engine.COUNT_FAILED) > 0) {
            showTotal("__fail-count-" + key, stream, count(meter, Engine.COUNT_FAILED));
        }
    }

    private void showStall(String name, int place) {
        showTotal(name, null, TimeUnit.NANOSECONDS.toMillis(figures[place]));
    }

    private void showLatency(String name, String stream, long nanos, long samples) {
        ratio(name, stream, RECENT_READINGS, MILLIS_PER_NANO).add(nanos, samples);
    }

    /** {@code stream} is null for a count of the whole task. */
    private void showTotal(String name, String stream, long total) {
        totals.computeIfAbsent(name, absent -> new Total(newCounter(name, stream))).raiseTo(total);
    }

    private RateCounter newCounter(String name, String stream) {
        return stream == null
                ? registry.rateCounter(name, component.id, task)
                : registry.rateCounter(name, plan.topologyId, component.id, task, plan.port, stream);
    }

    private MovingRatio ratio(String name, String stream, int readings, double scale) {
        return ratios.computeIfAbsent(name, absent -> {
            MovingRatio ratio = new MovingRatio(readings, scale);
            registry.gauge(name, ratio, plan.topologyId, component.id, stream, task, plan.port);
            return ratio;
        });
    }

    /** See meter.h. */
    private int restMeter() {
        return component.streams.length + component.inputSources.length;
    }

    private long count(int meter, int kind) {
        return figures[Engine.METERS + meter * Engine.COUNT_KINDS + kind];
    }

    private long sum(int kind) {
        long sum = 0;
        for (int meter = 0; meter <= restMeter(); meter++) {
            sum += count(meter, kind);
        }
        return sum;
    }
}
