package bora.bridge;

import com.codahale.metrics.Metered;
import com.codahale.metrics.Snapshot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metric.api.IMetricsConsumer.DataPoint;
import org.apache.storm.metrics2.PerReporterGauge;
import org.apache.storm.metrics2.StormMetricRegistry;

/** Reads metrics of either API into the names and values that consumers get from Storm. */
final class DataPoints {
    /** Storm takes every distribution for one of nanoseconds, a histogram's too, and gives milliseconds. */
    private static final double SCALE = 1.0 / 1_000_000;

    final List<DataPoint> list = new ArrayList<>();

    /** Resets the metric. One that has no value is left out. */
    void take(String name, IMetric metric) {
        Object value = metric.getValueAndReset();
        if (value != null) {
            add(name, value, StormApi.dimensionsOf(metric));
        }
    }

    /** {@code reader} tells this caller from the reporters, for a gauge that answers each by itself. */
    void read(StormMetricRegistry registry, int task, Object reader) {
        registry.getTaskGauges(task).forEach((name, gauge) -> {
            Object value = gauge instanceof PerReporterGauge<?> own ? own.getValueForReporter(reader)
                                                                    : gauge.getValue();
            if (value instanceof Number) {
                add(name, value);
            }
        });
        registry.getTaskCounters(task).forEach((name, counter) -> add(name, counter.getCount()));
        registry.getTaskHistograms(task).forEach((name, histogram) -> {
            addDistribution(name, histogram.getSnapshot());
            add(name + ".count", histogram.getCount());
        });
        registry.getTaskMeters(task).forEach(this::addRates);
        registry.getTaskTimers(task).forEach((name, timer) -> {
            addDistribution(name, timer.getSnapshot());
            addRates(name, timer);
        });
    }

    private void addRates(String name, Metered metered) {
        add(name + ".count", metered.getCount());
        add(name + ".m1_rate", metered.getOneMinuteRate());
        add(name + ".m5_rate", metered.getFiveMinuteRate());
        add(name + ".m15_rate", metered.getFifteenMinuteRate());
        add(name + ".mean_rate", metered.getMeanRate());
    }

    private void addDistribution(String name, Snapshot snapshot) {
        add(name + ".min", snapshot.getMin() * SCALE);
        add(name + ".max", snapshot.getMax() * SCALE);
        add(name + ".mean", snapshot.getMean() * SCALE);
        add(name + ".stddev", snapshot.getStdDev() * SCALE);
        for (String digits : List.of("50", "75", "95", "98", "99", "999")) {
            add(name + ".p" + digits, snapshot.getValue(Double.parseDouble("0." + digits)) * SCALE);
        }
    }

    private void add(String name, Object value) {
        add(name, value, Map.of());
    }

    /** The dimensions are copied into a class that every topology's Kryo knows. */
    private void add(String name, Object value, Map<String, String> dimensions) {
        list.add(StormApi.dataPoint(
                name, value, dimensions != null ? new HashMap<>(dimensions) : new HashMap<>()));
    }
}
