package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** Far more than two slow bolts can take. Each eight tuples in a row go to one task, and two are gold. */
public final class Shed implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(Streams.of("n", "pane", "tier"), 4000, (source, n) -> {
            LockSupport.parkNanos(250_000);
            source.collector.emit(new Values((long) n, n / 8, n % 4 == 0 ? "gold" : "tin"), n);
        }));
        for (String bolt : new String[] {"ranked", "windowed"}) {
            graph.setBolt(bolt, new Step(Streams.none(), Shed::dawdle), 2)
                    .fieldsGrouping("source", new Fields("pane"));
        }
    }

    private static void dawdle(Step step, Tuple input) {
        Utils.sleep(5);
        step.journal.write("received", "values", input.getValues());
        step.ack(input);
    }
}
