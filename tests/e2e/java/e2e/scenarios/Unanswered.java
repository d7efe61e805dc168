package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;

/** Every tuple times out. */
public final class Unanswered implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("java-spout", new Source(10));
        graph.setSpout("shell-spout", Graph.python("storm_py_spout.py"), Streams.of("n", "text"));
        graph.setBolt("deaf", new Step(Streams.none(), (step, input) -> step.journal.write("dropped")))
                .shuffleGrouping("java-spout")
                .shuffleGrouping("shell-spout");
    }
}
