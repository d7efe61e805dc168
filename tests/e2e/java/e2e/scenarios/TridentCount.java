package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.trident.Note;
import e2e.kit.trident.Ranges;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.tuple.Fields;

/** The least that needs a ZooKeeper. */
public final class TridentCount implements Scenario {
    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        trident.newStream("feed", new Ranges())
                .groupBy(new Fields("word"))
                .persistentAggregate(new MemoryMapState.Factory(), new Count(), new Fields("count"))
                .newValuesStream()
                .filter(new Note("count"));
        graph.use(trident.build());
    }
}
