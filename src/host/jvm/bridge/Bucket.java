package bora.bridge;

import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.metric.api.IMetricsConsumer.DataPoint;
import org.apache.storm.metrics2.StormMetricRegistry;

/** The metrics of one task that are read at one interval. */
final class Bucket {
    private final int task;
    private final Map<String, IMetric> metrics;
    /** Null unless the task's v2 metrics are read at this interval. */
    private final StormMetricRegistry registry;
    private final AtomicBoolean isDue = new AtomicBoolean();

    Bucket(int task, Map<String, IMetric> metrics, StormMetricRegistry registry) {
        this.task = task;
        this.metrics = metrics;
        this.registry = registry;
    }

    /** Has {@code lane} read it. Ticks that the lane is too busy for become one. */
    void tick(Executor lane, Consumer<List<DataPoint>> recipient) {
        if (!isDue.getAndSet(true)) {
            lane.execute(() -> {
                isDue.set(false);
                List<DataPoint> points = read();
                if (!points.isEmpty()) {
                    recipient.accept(points);
                }
            });
        }
    }

    private List<DataPoint> read() {
        DataPoints points = new DataPoints();
        metrics.forEach(points::take);
        if (registry != null) {
            points.read(registry, task, this);
        }
        return points.list;
    }
}
