package bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;

/** Usage: Submit NAME SHAPE [ARGUMENT]... Every setting comes from the command line's -c options. */
public final class Submit {
    private Submit() {}

    public static void main(String[] args) throws Exception {
        StormTopology topology = args[1].equals("trident-words")
                ? TridentWords.of(Files.readAllLines(Path.of(args[2])))
                : build(args[1], Arrays.copyOfRange(args, 2, args.length)).createTopology();
        Config conf = new Config();
        conf.put(Meter.SUBMITTED_AT, System.currentTimeMillis());
        StormSubmitter.submitTopology(args[0], conf, topology);
    }

    private static TopologyBuilder build(String shape, String[] arguments) throws IOException {
        switch (shape) {
            case "chain":
                return Chain.of(new Chain.Numbers(true), new Chain.Relay());
            case "positioned-chain":
                return Chain.of(new Positioned(), new Chain.Relay());
            case "unacked-chain":
                return Chain.of(new Chain.Numbers(false), new Chain.Relay());
            case "shell-chain":
                return Chain.of(new Chain.Numbers(true), new Chain.ShellRelay(arguments));
            case "paced-chain":
                return Chain.of(new Chain.PacedNumbers(Integer.parseInt(arguments[0])), new Chain.Relay());
            case "long-chain":
                return Chain.ofLength(Integer.parseInt(arguments[0]));
            case "payloads":
                return Payloads.of();
            case "keys":
                return Keys.of(Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1]));
            case "yahoo":
                return Yahoo.of(new Ads(arguments[0], arguments[1]));
            case "outages":
                return Chain.of(new Outages(Integer.parseInt(arguments[0]), Long.parseLong(arguments[1])),
                        new Chain.Relay());
            case "shell-pair":
                return ShellPair.of(arguments[0], arguments[1], arguments[2]);
            case "sliding-sum":
                return SlidingSum.of(Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1]));
            case "drpc":
                return RoundTrips.of(arguments[0]);
            case "words":
                return Words.of(Files.readAllLines(Path.of(arguments[0])), true);
            case "unacked-words":
                return Words.of(Files.readAllLines(Path.of(arguments[0])), false);
            case "keyed":
                return Keyed.of(placing(arguments), Integer.parseInt(arguments[2]),
                        Double.parseDouble(arguments[3]), Integer.parseInt(arguments[4]));
            case "trading":
                return Trading.of(placing(arguments));
            case "pipeline":
                return Pipeline.of(Arrays.stream(arguments).mapToInt(Integer::parseInt).toArray());
            case "pulse":
                return Pulse.of(Integer.parseInt(arguments[0]), Integer.parseInt(arguments[1]));
            default:
                throw new IllegalArgumentException("unknown shape " + shape);
        }
    }

    private static Repartitioned.Placing placing(String[] arguments) {
        return new Repartitioned.Placing(
                Integer.parseInt(arguments[0]), arguments[1].equals("repartitioned"));
    }
}
