package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.Locale;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.drpc.ReturnResults;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The function "shout", wired by hand. Some arguments make it misbehave. */
public final class DrpcPlain implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("requests", new DRPCSpout("shout"), 2);
        graph.setBolt("shout", new Step(Streams.of("result", "return-info"), DrpcPlain::shout), 2)
                .shuffleGrouping("requests");
        graph.setBolt("return", new ReturnResults(), 2).shuffleGrouping("shout");
    }

    private static void shout(Step step, Tuple input) {
        String text = input.getString(0);
        switch (text) {
            case "fail" -> step.collector.fail(input);
            case "hold" -> step.journal.write("holding");
            default -> {
                String result = text.equals("huge") ? "x".repeat(2 << 20) : text.toUpperCase(Locale.ROOT);
                step.collector.emit(input, new Values(result, input.getValue(1)));
                step.ack(input);
            }
        }
    }
}
