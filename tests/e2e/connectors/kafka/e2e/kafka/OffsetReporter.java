package e2e.kafka;

import com.codahale.metrics.MetricRegistry;
import e2e.kit.Journal;
import e2e.kit.Step;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.metrics2.reporters.StormReporter;

/**
 * Records the gauges of the spout "limited" once, when the test raises the flag "report". Those of a spout
 * with a weaker guarantee throw when they are read.
 */
public final class OffsetReporter implements StormReporter {
    private MetricRegistry registry;
    private Journal journal;

    @Override
    @SuppressWarnings("deprecation") // the interface has no other abstract form
    public void prepare(MetricRegistry registry, Map<String, Object> conf, Map<String, Object> own) {
        this.registry = registry;
        journal = new Journal(conf);
    }

    @Override
    public void start() {
        Step.inBackground(() -> {
            journal.await("report");
            Map<String, Object> values = new HashMap<>();
            registry.getGauges((name, metric) -> name.contains(".limited.") && name.contains("kafkaOffset"))
                    .forEach((name, gauge) -> values.put(name, gauge.getValue()));
            journal.write("gauges", "values", values);
        });
    }

    @Override
    public void stop() {}

    @Override
    public void close() {}
}
