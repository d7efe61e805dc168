package e2e.kit;

import com.codahale.metrics.Counting;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.management.ObjectName;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.metrics2.reporters.StormReporter;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;

/** Users' ways of getting metrics out. Those that see every metric keep only the latest values, in a file. */
public final class Observers {
    private Observers() {}

    /**
     * Writes reported-PID.json: the registry's values by name, and the names that JMX has in the domain
     * "e2e".
     */
    public static final class Reporter implements StormReporter {
        private MetricRegistry registry;
        private Map<String, Object> conf;

        @Override
        @SuppressWarnings("deprecation")
        public void prepare(MetricRegistry registry, Map<String, Object> conf, Map<String, Object> own) {
            this.registry = registry;
            this.conf = conf;
        }

        @Override
        public void start() {
            Step.inBackground(() -> {
                while (true) {
                    Utils.sleep(1000);
                    report();
                }
            });
        }

        private void report() {
            Map<String, Object> values = new HashMap<>();
            registry.getMetrics().forEach(
                    (name, metric)
                            -> values.put(name,
                                    metric instanceof Gauge<?> gauge ? gauge.getValue()
                                                                     : ((Counting) metric).getCount()));
            List<String> beans = ManagementFactory.getPlatformMBeanServer()
                                         .queryNames(null, null)
                                         .stream()
                                         .filter(name -> name.getDomain().equals("e2e"))
                                         .map(ObjectName::toString)
                                         .toList();
            replace(conf, "reported-" + ProcessHandle.current().pid(),
                    Map.of("values", values, "beans", beans));
        }

        @Override
        public void stop() {}

        @Override
        public void close() {}
    }

    /** Writes consumed-TASK.json: the latest value of each metric, by "component task name". */
    public static final class Latest implements IMetricsConsumer {
        private final Map<String, Object> values = new HashMap<>();
        private Map<String, Object> conf;
        private int task;

        @Override
        public void prepare(
                Map<String, Object> conf, Object argument, TopologyContext context, IErrorReporter errors) {
            this.conf = conf;
            task = context.getThisTaskId();
            new Journal(conf, context).write("consumer");
        }

        @Override
        public void handleDataPoints(TaskInfo source, Collection<DataPoint> points) {
            points.forEach(point
                    -> values.put(
                            source.srcComponentId + " " + source.srcTaskId + " " + point.name, point.value));
            if (source.srcTaskId < 0) {
                replace(conf, "consumed-" + task, values);
            }
        }

        @Override
        public void cleanup() {}
    }

    /** Journals each data point, under its argument as the kind. */
    public static final class Recorder implements IMetricsConsumer {
        private Journal journal;
        private String kind;

        @Override
        public void prepare(
                Map<String, Object> conf, Object argument, TopologyContext context, IErrorReporter errors) {
            journal = new Journal(conf, context);
            kind = (String) argument;
        }

        @Override
        public void handleDataPoints(TaskInfo source, Collection<DataPoint> points) {
            for (DataPoint point : points) {
                journal.write(kind, "source", source.srcComponentId, "source_task", source.srcTaskId, "port",
                        source.srcWorkerPort, "interval", source.updateIntervalSecs, "time", source.timestamp,
                        "name", point.name, "value", point.value, "text", point);
            }
        }

        @Override
        public void cleanup() {}
    }

    private static void replace(Map<String, Object> conf, String name, Object content) {
        Path draft = Path.of((String) conf.get("e2e.directory"), name);
        try {
            Files.writeString(draft, Json.of(content));
            Files.move(draft, draft.resolveSibling(name + ".json"), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
