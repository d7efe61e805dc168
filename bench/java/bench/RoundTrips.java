package bench;

import java.util.Map;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.drpc.ReturnResults;
import org.apache.storm.thrift.TException;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.DRPCClient;

/** A DRPC function, and its one caller. Usage: RoundTrips FUNCTION WARMUP_MS WINDOW_MS GAP_MICROS */
public final class RoundTrips {
    private final DRPCClient client;
    private final String function;
    private final Random random = new Random(1);
    private long calls;
    private long wrong;

    private RoundTrips(DRPCClient client, String function) {
        this.client = client;
        this.function = function;
    }

    static TopologyBuilder of(String function) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("requests", new DRPCSpout(function));
        builder.setBolt("double", new Doubler()).shuffleGrouping("requests");
        builder.setBolt("return", new ReturnResults()).shuffleGrouping("double");
        return builder;
    }

    public static void main(String[] args) throws TException {
        try (DRPCClient client = DRPCClient.getConfiguredClient(Map.of())) {
            RoundTrips trips = new RoundTrips(client, args[0]);
            trips.call(); // waits for the worker
            trips.medianNanos(Long.parseLong(args[1]), 0);
            long half = Long.parseLong(args[2]) / 2;
            long steady = trips.medianNanos(half, 0);
            long spaced = trips.medianNanos(half, Integer.parseInt(args[3]));
            System.out.printf("report: {\"steady_ns\": %d, \"spaced_ns\": %d, \"wrong\": %d}%n", steady,
                    spaced, trips.wrong);
        }
    }

    /** The gaps are random, so that calls do not fall into step with a spout's polls. */
    private long medianNanos(long millis, int meanGapMicros) throws TException {
        LongStream.Builder times = LongStream.builder();
        long end = System.nanoTime() + millis * 1_000_000;
        do {
            LockSupport.parkNanos(1000L * random.nextInt(2 * meanGapMicros + 1));
            times.add(call());
        } while (System.nanoTime() < end);
        long[] sorted = times.build().sorted().toArray();
        return sorted[sorted.length / 2];
    }

    private long call() throws TException {
        String argument = Long.toString(++calls);
        long began = System.nanoTime();
        String result = client.execute(function, argument);
        long took = System.nanoTime() - began;
        if (!result.equals(Long.toString(2 * calls))) {
            wrong++;
        }
        return took;
    }

    private static final class Doubler extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            collector.emit(
                    new Values(Long.toString(2 * Long.parseLong(input.getString(0))), input.getValue(1)));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("result", "return-info"));
        }
    }
}
