package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.trident.Note;
import e2e.kit.trident.Partitions;
import org.apache.storm.trident.Stream;
import org.apache.storm.trident.TridentState;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.operation.builtin.FilterNull;
import org.apache.storm.trident.operation.builtin.MapGet;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.operation.builtin.TupleCollectionGet;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.testing.Split;
import org.apache.storm.tuple.Fields;

/** DRPC streams that query the counts of words. */
public final class TridentQueries implements Scenario {
    private static final Fields ARGS = new Fields("args");
    private static final Fields WORD = new Fields("word");
    private static final Fields COUNT = new Fields("count");

    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        Stream feed = trident.newStream("feed", new Partitions.Opaque()).parallelismHint(2);
        feed.aggregate(new Count(), COUNT).filter(new Note("feed batch"));
        TridentState counts = feed.groupBy(WORD)
                                      .persistentAggregate(new MemoryMapState.Factory(), new Count(), COUNT)
                                      .parallelismHint(3);

        trident.newDRPCStream("sum")
                .each(ARGS, new Split(), WORD)
                .groupBy(WORD)
                .stateQuery(counts, WORD, new MapGet(), COUNT)
                .filter(COUNT, new FilterNull())
                .aggregate(COUNT, new Sum(), new Fields("sum"));
        trident.newDRPCStream("all")
                .broadcast()
                .stateQuery(counts, ARGS, new TupleCollectionGet(), WORD)
                .project(WORD);
        graph.use(trident.build());
    }
}
