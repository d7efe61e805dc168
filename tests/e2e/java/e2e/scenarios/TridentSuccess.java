package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Step;
import e2e.kit.Streams;
import e2e.kit.trident.Partitions;
import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.trident.topology.state.TransactionalState;
import org.apache.storm.tuple.Fields;

/** Records which transaction ZooKeeper would resume from, at the moment that a success is announced. */
public final class TridentSuccess implements Scenario {
    @Override
    public void build(Graph graph) {
        TridentTopology trident = new TridentTopology();
        trident.newStream("opaque", new Partitions.Opaque()).aggregate(new Count(), new Fields("count"));

        StormTopology topology = trident.build();
        graph.setBolt("listener", new Step(Streams.none(), Step::ack))
                .customGrouping("$mastercoord-bg0", "$success", new Witness());
        topology.get_bolts().putAll(graph.createTopology().get_bolts());
        graph.use(topology);
    }

    /** A grouping, because that runs inside the coordinator's emit. */
    private static final class Witness implements CustomStreamGrouping {
        private static final long serialVersionUID = 1;
        private transient List<Integer> targets;
        private transient Journal journal;
        private transient TransactionalState state;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
            this.targets = targets;
            journal = new Journal(context.getConf());
            state = TransactionalState.newCoordinatorState(context.getConf(), "opaque");
        }

        @Override
        public List<Integer> chooseTasks(int task, List<Object> values) {
            long txid = ((TransactionAttempt) values.get(0)).getTransactionId();
            journal.write("announced", "txid", txid, "stored", state.getData("currtx"));
            return targets;
        }
    }
}
