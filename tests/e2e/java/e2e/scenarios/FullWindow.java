package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Pane;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import org.apache.storm.topology.base.BaseWindowedBolt.Duration;
import org.apache.storm.utils.Utils;

/** A window that may hold a tuple for 4 s, behind a relay that delays some by 2 s. */
public final class FullWindow implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(20));
        Step relay = new Step(Streams.of("n"), (step, input) -> {
            Utils.sleep(100);
            step.relay(input);
        });
        graph.setBolt("relay", relay).shuffleGrouping("source");
        graph.setBolt("window", new Pane().withTumblingWindow(Duration.seconds(2))).shuffleGrouping("relay");
        graph.setBolt("sink", new Sink()).shuffleGrouping("window");

        graph.setSpout("forgotten", new Source(1));
        graph.setBolt("forgetter", new Step(Streams.none(), (step, input) -> {
             })).shuffleGrouping("forgotten");
    }
}
