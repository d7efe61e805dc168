package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Streams;

/**
 * No Java at all: direct emits from a spout and from a bolt, the first a script run without an interpreter.
 */
public final class ShellOnly implements Scenario {
    @Override
    public void build(Graph graph) {
        Streams direct = Streams.none().andDirect("chosen", "n");
        graph.setSpout("source", Graph.shell("./direct.py", "spout"), direct);
        graph.setBolt("middle", Graph.shell("./direct.py", "bolt"), direct, 2)
                .directGrouping("source", "chosen");
        graph.setBolt("last", Graph.python("probe_bolt.py"), Streams.of("n"), 3)
                .directGrouping("middle", "chosen");
    }
}
