package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.SubmitOptions;
import org.apache.storm.generated.TopologyInitialStatus;
import org.apache.storm.shade.net.minidev.json.JSONValue;
import org.apache.storm.thrift.TException;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/**
 * Usage: Crowd REPORT SIZE... Times a submission and a listing while the master holds each number of
 * topologies.
 */
public final class Crowd {
    private static final int SUBMISSIONS = 101;
    private static final int LISTINGS = 1001;

    private final Nimbus.Iface nimbus;
    private final byte[] jar = Files.readAllBytes(Path.of(System.getProperty("storm.jar")));
    private final StormTopology topology =
            Chain.of(new Chain.Numbers(true), new Chain.Relay()).createTopology();
    private int stored;

    private Crowd(Nimbus.Iface nimbus) throws IOException {
        this.nimbus = nimbus;
    }

    public static void main(String[] args) throws Exception {
        List<Map<String, Long>> report = new ArrayList<>();
        try (NimbusClient client = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
            Crowd crowd = new Crowd(client.getClient());
            for (String size : Arrays.asList(args).subList(1, args.length)) {
                crowd.growTo(Integer.parseInt(size));
                crowd.measure(); // a cold client, or workers that are starting, would flatter the ratio
                report.add(crowd.measure());
            }
        }
        Files.writeString(Path.of(args[0]), JSONValue.toJSONString(report));
    }

    private void growTo(int size) throws TException {
        while (stored < size) {
            submit("stored" + stored++);
        }
    }

    private void submit(String name) throws TException {
        if (!nimbus.isTopologyNameAllowed(name)) {
            throw new IllegalStateException(name + " is taken");
        }
        String location = nimbus.beginFileUpload();
        nimbus.uploadChunk(location, ByteBuffer.wrap(jar));
        nimbus.finishFileUpload(location);
        nimbus.submitTopologyWithOpts(
                name, location, "{}", topology, new SubmitOptions(TopologyInitialStatus.INACTIVE));
    }

    /** Medians, in nanoseconds. */
    private Map<String, Long> measure() throws TException {
        KillOptions atOnce = new KillOptions();
        atOnce.set_wait_secs(0);
        long[] submissions = new long[SUBMISSIONS];
        for (int i = 0; i < submissions.length; i++) {
            long start = System.nanoTime();
            submit("timed");
            submissions[i] = System.nanoTime() - start;
            nimbus.killTopologyWithOpts("timed", atOnce);
        }
        long[] listings = new long[LISTINGS];
        long listed = 0;
        for (int i = 0; i < listings.length; i++) {
            long start = System.nanoTime();
            listed = nimbus.getTopologySummaries().size();
            listings[i] = System.nanoTime() - start;
        }
        return Map.of("submit", median(submissions), "list", median(listings), "listed", listed);
    }

    private static long median(long[] times) {
        Arrays.sort(times);
        return times[times.length / 2];
    }
}
