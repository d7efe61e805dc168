package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;

/** An endless spout, a quick bolt and a slow keyed one. Half of the tuples have one key. */
public final class Saturated implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("words", new Source(Streams.of("word"), Integer.MAX_VALUE, Saturated::emit));
        graph.setBolt("relay", new Step(Streams.of("word"), Step::relay)).shuffleGrouping("words");
        graph.setBolt("count", new Step(Streams.none(), Saturated::dawdle))
                .fieldsGrouping("relay", new Fields("word"));
    }

    private static void emit(Source source, int n) {
        source.collector.emit(new Values(n % 2 == 0 ? "the" : "w" + n));
    }

    private static void dawdle(Step step, Tuple input) {
        Utils.sleep(2);
    }
}
