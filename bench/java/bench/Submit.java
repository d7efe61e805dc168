package bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;

/** Usage: Submit NAME SHAPE [ARGUMENT]. Every setting comes from the command line's -c options. */
public final class Submit {
    private Submit() {}

    public static void main(String[] args) throws Exception {
        StormTopology topology = build(args[1], args.length > 2 ? args[2] : null).createTopology();
        Config conf = new Config();
        conf.put(Meter.SUBMITTED_AT, System.currentTimeMillis());
        StormSubmitter.submitTopology(args[0], conf, topology);
    }

    private static TopologyBuilder build(String shape, String argument) throws IOException {
        switch (shape) {
            case "chain":
                return Chain.of(new Chain.Numbers(true), new Chain.Relay());
            case "unacked-chain":
                return Chain.of(new Chain.Numbers(false), new Chain.Relay());
            case "shell-chain":
                return Chain.of(new Chain.Numbers(true), new Chain.ShellRelay(argument));
            case "paced-chain":
                return Chain.of(new Chain.PacedNumbers(Integer.parseInt(argument)), new Chain.Relay());
            case "words":
                return Words.of(Files.readAllLines(Path.of(argument)));
            default:
                throw new IllegalArgumentException("unknown shape " + shape);
        }
    }
}
