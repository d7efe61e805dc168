package e2e.kit;

/** A topology for the tests of the same name. It records what happens; the tests judge it. */
public interface Scenario {
    void build(Graph graph);
}
