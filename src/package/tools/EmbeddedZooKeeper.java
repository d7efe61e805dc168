package bora.tools;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.storm.shade.org.apache.zookeeper.server.PurgeTxnLog;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;

/**
 * Runs the ZooKeeper server in Storm's jars for supervisor/keeper_server.c. Usage: DIRECTORY HOST PORT.
 *
 * <p>It uses only what ZooKeeper 3.4 to 3.9 have in common, since the jars may be those of any Storm 2.
 */
public final class EmbeddedZooKeeper {
    private static final String HEARTBEAT_LINE = "bora: serving";
    private static final String FATAL_PREFIX = "bora: fatal: ";
    private static final int HEARTBEAT_MILLIS = 500;
    private static final int BEATS_PER_PURGE = 120;
    private static final int SNAPSHOTS_KEPT = 3;
    private static final int TICK_MILLIS = 2000;
    private static final int ANY_NUMBER_OF_CLIENTS = 0;

    private static final String LOG = "org.apache.logging.log4j.simplelog.";
    private static final String SERVER = "org.apache.storm.shade.org.apache.zookeeper.server.";

    /** bora.zookeeper.childopts can replace each. Log4j's full form would double the time to start. */
    private static final Map<String, String> PROPERTIES =
            Map.ofEntries(Map.entry("zookeeper.preAllocSize", "1024"),
                    Map.entry("log4j2.loggerContextFactory",
                            "org.apache.logging.log4j.simple.SimpleLoggerContextFactory"),
                    Map.entry(LOG + "level", "WARN"),
                    // These two warn of each client that goes away, and of a default.
                    Map.entry(LOG + SERVER + "NIOServerCnxn.level", "ERROR"),
                    Map.entry(LOG + SERVER + "ServerCnxnFactory.level", "ERROR"));

    private EmbeddedZooKeeper() {}

    public static void main(String[] args) {
        PROPERTIES.forEach(System.getProperties()::putIfAbsent);
        new Thread(EmbeddedZooKeeper::followLifeline, "lifeline").start();
        try {
            serve(new File(args[0]), new InetSocketAddress(args[1], Integer.parseInt(args[2])));
        } catch (Exception | LinkageError thrown) {
            thrown.printStackTrace();
            System.out.println(FATAL_PREFIX + Causes.describe(thrown));
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    /** Standard input ends when the last of Bora's processes that need the server has. */
    private static void followLifeline() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException thrown) {
            thrown.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    /** Returns if the server gives up, as it does when it cannot write. */
    private static void serve(File directory, InetSocketAddress address)
            throws IOException, InterruptedException {
        ZooKeeperServer server = new ZooKeeperServer(directory, directory, TICK_MILLIS);
        ServerCnxnFactory.createFactory(address, ANY_NUMBER_OF_CLIENTS).startup(server);
        for (long beats = 0; server.isRunning(); beats++) {
            if (beats % BEATS_PER_PURGE == 0) {
                PurgeTxnLog.purge(directory, directory, SNAPSHOTS_KEPT);
            }
            System.out.println(HEARTBEAT_LINE);
            Thread.sleep(HEARTBEAT_MILLIS);
        }
    }
}
