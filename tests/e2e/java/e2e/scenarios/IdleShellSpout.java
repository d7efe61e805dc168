package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Streams;

/** A multilang spout that emits nothing, with a wait strategy of its own. */
public final class IdleShellSpout implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("source", Graph.python("life_cycle_spout.py"), Streams.of("n"))
                .addConfiguration("topology.spout.wait.strategy", Settings.Wait.class.getName());
    }
}
