package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Streams;

/** No Java, so nothing has registered the metrics that its children send. Those would end a Storm worker. */
public final class MeasuredChildren implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("child-spout", Graph.python("measured.py"), Streams.of("n"));
        graph.setBolt("child-bolt", Graph.python("measured.py"), Streams.none(), 1)
                .shuffleGrouping("child-spout");
    }
}
