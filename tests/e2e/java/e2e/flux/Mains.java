package e2e.flux;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.Credentials;
import org.apache.storm.generated.NotAliveException;
import org.apache.storm.generated.SubmitOptions;
import org.apache.storm.generated.TopologyInitialStatus;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** A main class that takes each of its arguments as a step. */
public final class Mains {
    private Mains() {}

    public static void main(String[] steps) throws Exception {
        for (String step : steps) {
            String[] words = step.split("=", 2);
            switch (words[0]) {
                case "submit" -> submit(words[1]);
                case "print" -> System.out.println(words[1] + " is " + Utils.readStormConfig().get(words[1]));
                case "pid" -> Files.writeString(Path.of(words[1]), ProcessHandle.current().pid() + "\n");
                case "exit" -> System.exit(Integer.parseInt(words[1]));
                case "sleep" -> Thread.sleep(Long.MAX_VALUE);
                case "replace" -> killIfAlive(words[1]);
                case "poll" ->
                    NimbusClient.withConfiguredClient(nimbus -> nimbus.getTopologyInfoByName(words[1]));
                case "local" -> Class.forName("org.apache.storm.LocalCluster").getConstructor().newInstance();
                default -> throw new IllegalArgumentException("no step is called " + step);
            }
        }
    }

    private static void submit(String name) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("words", new TestWordSpout());
        builder.setBolt("sink", tuple -> {}).shuffleGrouping("words");
        SubmitOptions options = new SubmitOptions(TopologyInitialStatus.INACTIVE);
        options.set_creds(new Credentials(Map.of("token", "e2e-token")));
        StormSubmitter.submitTopology(
                name, Map.of("e2e.own", 1, "e2e.overridden", 1), builder.createTopology(), options);
    }

    private static void killIfAlive(String name) throws Exception {
        try {
            NimbusClient.withConfiguredClient(nimbus -> nimbus.killTopology(name));
        } catch (NotAliveException expected) {
            System.out.println(name + " was not running");
        }
    }
}
