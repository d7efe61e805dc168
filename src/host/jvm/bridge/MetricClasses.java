package bora.bridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.metrics2.WorkerMetricRegistrant;
import org.apache.storm.metrics2.filters.StormMetricsFilter;
import org.apache.storm.metrics2.reporters.StormReporter;

/**
 * Checks the classes that the metrics settings name, since Storm's own errors do not say which setting it
 * was.
 */
public final class MetricClasses {
    /** The text names the key. */
    public record Problem(String key, String text) {}

    private final List<Problem> problems = new ArrayList<>();

    private MetricClasses() {}

    public static List<Problem> check(Map<?, ?> conf) {
        MetricClasses checks = new MetricClasses();
        boolean hasNewerName = conf.get(Config.TOPOLOGY_METRICS_REPORTERS) != null;
        checks.checkReporters(
                conf, hasNewerName ? Config.TOPOLOGY_METRICS_REPORTERS : "storm.metrics.reporters");
        for (Object consumer : entries(conf, Config.TOPOLOGY_METRICS_CONSUMER_REGISTER)) {
            checks.checkEntry(Config.TOPOLOGY_METRICS_CONSUMER_REGISTER, consumer, IMetricsConsumer.class);
        }
        for (String key : List.of(Config.WORKER_METRICS, Config.TOPOLOGY_WORKER_METRICS)) {
            if (conf.get(key) instanceof Map<?, ?> metrics) {
                metrics.values().forEach(name
                        -> checks.checkClass(
                                key, name, List.of(IMetric.class, WorkerMetricRegistrant.class)));
            }
        }
        return checks.problems;
    }

    static List<?> entries(Map<?, ?> conf, String key) {
        Object value = conf.get(key);
        return value instanceof List<?> list ? list : value != null ? List.of(value) : List.of();
    }

    private void checkReporters(Map<?, ?> conf, String key) {
        for (Object reporter : entries(conf, key)) {
            checkEntry(key, reporter, StormReporter.class);
            if (reporter instanceof Map<?, ?> entry && entry.get("filter") instanceof Map<?, ?> filter && filter.get("class") != null) {
                checkEntry(key, filter, StormMetricsFilter.class);
            }
        }
    }

    private void checkEntry(String key, Object entry, Class<?> role) {
        if (entry instanceof Map<?, ?> map && map.get("class") != null) {
            checkClass(key, map.get("class"), List.of(role));
        } else {
            complain(key, "the entry " + entry + " has no 'class': make it a map that names one");
        }
    }

    private void checkClass(String key, Object name, List<Class<?>> roles) {
        try {
            Class<?> type = Class.forName(String.valueOf(name), false, MetricClasses.class.getClassLoader());
            if (roles.stream().noneMatch(role -> role.isAssignableFrom(type))) {
                complain(key,
                        name + " must implement "
                                + String.join(" or ", roles.stream().map(Class::getName).toList()));
            }
        } catch (ClassNotFoundException | NoClassDefFoundError e) {
            complain(key, Faults.missingClass(e.getMessage().replace('/', '.')));
        }
    }

    private void complain(String key, String text) {
        problems.add(new Problem(key, key + ": " + text));
    }
}
