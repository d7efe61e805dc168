package e2e.recovery;

import java.util.Collection;
import java.util.Map;
import org.apache.storm.metric.api.IMetricsConsumer;
import org.apache.storm.task.IErrorReporter;
import org.apache.storm.task.TopologyContext;

/** Logs where each report is from. */
public final class Listener implements IMetricsConsumer {
    @Override
    public void prepare(
            Map<String, Object> conf, Object argument, TopologyContext context, IErrorReporter errors) {
        System.out.println("the listener is ready");
    }

    @Override
    public void handleDataPoints(TaskInfo source, Collection<DataPoint> points) {
        System.out.println("a report from " + source.srcComponentId);
    }

    @Override
    public void cleanup() {}
}
