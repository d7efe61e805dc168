package bora.tools;

import bora.bridge.StormJson;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Runs a jar's main class as `storm jar` would, but against a {@link StandInNimbus}. */
public final class MainRunner {
    private static final long TICK_MS = 50;

    /** After a submission: how long the main thread may wait, or do anything at all, without another. */
    private static final long IDLE_MS = 1_000;
    private static final long BUSY_MS = 10_000;

    /** Before any submission. */
    private static final long NOTICE_MS = 15_000;
    private static final long PATIENCE_MS = 300_000;

    private static volatile MainRunner current;

    private final String mainClass;
    private final String place;
    private final Reply reply;
    private final Thread mainThread = Thread.currentThread();
    private final StandInNimbus nimbus;

    private MainRunner(Json request, Reply reply) {
        this.mainClass = request.text("main");
        this.place = request.text("source");
        this.reply = reply;
        this.nimbus = new StandInNimbus(this, reply);
    }

    /** Leaves the JVM to end as the main class's would, unless that takes too long. */
    static void run(Json request, Reply reply) {
        StringJoiner options = new StringJoiner(",");
        request.object("options").map().forEach(
                (key, value)
                        -> options.add(URLEncoder.encode(
                                key + "=" + StormJson.write(value), StandardCharsets.UTF_8)));
        System.setProperty("storm.options", options.toString());
        System.setProperty("storm.jar", request.text("jar"));
        current = new MainRunner(request, reply);
        current.callMain(request.values("arguments").toArray(String[] ::new));
    }

    /** For the class that stands in for Storm's LocalCluster. It does not return. */
    public static void refuseLocalCluster() {
        current.fail("starts a LocalCluster, which is Storm's own engine: have it call "
                + "StormSubmitter.submitTopology, and `bora run` is the local mode");
    }

    private void callMain(String[] arguments) {
        new NimbusClient.LocalOverride(nimbus.asClient());
        Thread watcher = new Thread(this::watch, "bora-watcher");
        watcher.setDaemon(true);
        watcher.start();
        try {
            findMain().invoke(null, (Object) arguments);
        } catch (ClassNotFoundException e) {
            reply.put("isMissing", true);
            reply.end();
        } catch (ReflectiveOperationException | LinkageError e) {
            LinkageError linkage = Utils.unwrapTo(LinkageError.class, e);
            if (linkage != null
                    && String.valueOf(linkage.getMessage()).matches(".*storm[./]LocalCluster.*")) {
                refuseLocalCluster();
            }
            fail("failed: " + Causes.describe(e));
        }
    }

    private Method findMain() throws ClassNotFoundException {
        for (Method method : Class.forName(mainClass, false, getClass().getClassLoader()).getMethods()) {
            if (method.getName().equals("main") && Modifier.isStatic(method.getModifiers())
                    && method.getParameterCount() == 1 && method.getParameterTypes()[0] == String[].class) {
                method.setAccessible(true);
                return method;
            }
        }
        fail("has no method `public static void main(String[])`: name the class that submits the topology");
        return null;
    }

    private void watch() {
        long elapsed = 0;
        long idle = 0;
        int known = 0;
        while (known == 0 || (idle < IDLE_MS && elapsed < BUSY_MS)) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(TICK_MS));
            elapsed += TICK_MS;
            idle += mainThread.getState() == Thread.State.RUNNABLE ? 0 : TICK_MS;
            if (nimbus.countSubmissions() != known) {
                known = nimbus.countSubmissions();
                elapsed = idle = 0;
            } else if (known == 0 && elapsed == NOTICE_MS) {
                System.err.println("bora: still waiting for " + mainClass + " to submit a topology");
            } else if (known == 0 && elapsed >= PATIENCE_MS) {
                fail("has submitted nothing in " + PATIENCE_MS / 1000 + " s: check its arguments");
            }
        }
        stop("kept running after it had submitted");
    }

    void warn(String what) {
        reply.problem(false, place, mainClass + " " + what);
    }

    /** Ends the JVM, with the submissions so far as the result. */
    void stop(String reason) {
        warn(reason + ", and was stopped there");
        reply.end();
    }

    /** Ends the JVM. */
    void fail(String reason) {
        reply.error(place, mainClass + " " + reason);
        reply.end();
    }
}
