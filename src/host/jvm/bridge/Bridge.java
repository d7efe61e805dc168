package bora.bridge;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.apache.storm.Config;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.generated.InvalidTopologyException;
import org.apache.storm.hooks.IWorkerHook;
import org.apache.storm.spout.ISpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.utils.Utils;

/**
 * The Java side of a worker, from start to exit. jvm_host.c makes one and calls its methods, all but
 * chooseTasks from the worker's main thread.
 */
final class Bridge {
    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Logs logs = new Logs();
    private final Credentials credentials;
    private final Plan plan;
    private final UserCode code;
    private final Contexts contexts;
    private final List<IWorkerHook> workerHooks;
    /** By task id: each local task's groupings, and each hosted task's way out. */
    private final Router[] routers;
    private final Outbox[] outboxes;
    private final EventLog[] eventLogs;
    private final Object[] instances;
    private final HostedTask[] tasks;
    private Map<String, Double> eventPercents;
    private Scrapes scrapes; // made at the first
    private final List<Lane> lanes = new ArrayList<>();
    private final CountDownLatch finished = new CountDownLatch(1);

    Bridge(byte[] planText, byte[] directivesText) throws IOException, InvalidTopologyException {
        Directives directives = new Directives(directivesText);
        logs.setLevels(directives.logLevels);
        Thread.setDefaultUncaughtExceptionHandler(new Faults());
        plan = new Plan(planText);
        if (plan.isSpread()) {
            startDaemon("kryo-warm-up", KryoValues::warmUp);
        }
        code = new UserCode(plan.codeFile);
        contexts = new Contexts(plan, code.topology);
        routers = new Router[plan.componentOfTask.length];
        outboxes = new Outbox[routers.length];
        eventLogs = new EventLog[routers.length];
        eventPercents = directives.eventPercents;
        instances = new Object[routers.length];
        tasks = new HostedTask[routers.length];
        contexts.blobVersions.putAll(directives.blobVersions);
        credentials = Faults.require("a plug-in of " + Config.TOPOLOGY_AUTO_CREDENTIALS,
                () -> new Credentials(plan.conf, directives.credentials));
        workerHooks = Faults.require("reading the worker hooks", code::newWorkerHooks);
        credentials.runAsSubject(() -> workerHooks.forEach(this::startHook));
    }

    private void startHook(IWorkerHook hook) {
        Faults.require("the worker hook " + hook.getClass().getName(),
                Executors.callable(() -> StormApi.startHook(hook, plan.conf, contexts.worker)));
    }

    void direct(byte[] text) {
        Directives directives = new Directives(text);
        logs.setLevels(directives.logLevels);
        contexts.blobVersions.putAll(directives.blobVersions);
        eventPercents = directives.eventPercents;
        switchEventLogs();
        if (!directives.layout.isEmpty()) {
            contexts.follow(directives.layout);
        }
        credentials.update(directives.credentials, () -> {
            for (int task = 1; task < instances.length; task++) {
                if (instances[task] instanceof ICredentialsListener) {
                    Engine.requestErrand(task);
                }
            }
        });
    }

    byte[] scrape(int most) throws InterruptedException, ExecutionException {
        if (scrapes == null) {
            scrapes = new Scrapes(contexts.metrics.registry.getRegistry(), plan.port, credentials);
        }
        return StormJson.write(scrapes.take(most)).getBytes(StandardCharsets.UTF_8);
    }

    private void switchEventLogs() {
        for (EventLog log : eventLogs) {
            if (log != null) {
                log.follow(eventPercents);
            }
        }
    }

    /** ShellCommands.find for a component, packed. Another worker's is not made unless it may have one. */
    byte[] shellCommand(int index) {
        return credentials.callAsSubject(() -> findCommand(plan.components.get(index)));
    }

    private byte[] findCommand(Plan.Component component) {
        try {
            boolean looks = component.runs
                    && (!plan.localTasks(component).isEmpty() || code.mayBeShellBolt(component.id));
            List<Object> command = looks ? ShellCommands.find(code.preview(component.id)) : null;
            return command != null ? PackedValues.toBytes(command) : null;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            throw blame(component, e);
        }
    }

    /** {@code hosted} says, by index, which components run in Java. */
    void load(boolean[] hosted) {
        credentials.runAsSubject(() -> loadTasks(hosted));
    }

    private void loadTasks(boolean[] hosted) {
        Loads loads = new Loads();
        UserCode systemCode = new UserCode(contexts.worker.getRawTopology());
        for (int index = 0; index < hosted.length; index++) {
            Plan.Component component = plan.components.get(index);
            try {
                for (int task : component.runs ? plan.localTasks(component) : List.<Integer>of()) {
                    routers[task] = new Router(plan, task, code, contexts.worker);
                    loads.watch(routers[task]);
                    if (hosted[index]) {
                        outboxes[task] = new Outbox(plan, task, routers[task], hosted);
                        eventLogs[task] = EventLog.of(plan, task, routers[task], outboxes[task]);
                        instances[task] = (Utils.isSystemId(component.id) ? systemCode : code)
                                                  .newComponent(component.id);
                    }
                }
            } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
                throw blame(component, e);
            }
        }
        contexts.metrics.start(contexts, outboxes, credentials);
        switchEventLogs();
        if (plan.loadAware && !loads.isEmpty()) {
            startDaemon("loads", loads);
        }
        startDaemon("flusher", () -> {
            while (true) {
                outboxes[Engine.awaitOverdue()].flushOverdue();
            }
        });
        Runtime.getRuntime().addShutdownHook(new Thread(this::onJvmShutdown, "shutdown"));
    }

    /** Whether a task that has been loaded is a bolt with a process of its own. */
    boolean hasChild(int task) {
        return instances[task] instanceof ShellBolt;
    }

    private RuntimeException blame(Plan.Component component, Throwable cause) {
        List<Integer> local = plan.localTasks(component);
        Faults.fatal(local.isEmpty() ? component.firstTask : local.get(0), cause);
        return new IllegalStateException("\"" + component.id + "\" failed with " + cause);
    }

    /** The tasks of an elastic executor run on any of its lanes, so they share nothing. */
    void startLane(int ticket, int firstTask, int count, int number, boolean isElastic) {
        Plan.Component component = plan.componentOfTask[firstTask];
        HostedTask.Commons shared = isElastic ? null : newCommons(component);
        for (int id = firstTask; id < firstTask + count; id++) {
            if (tasks[id] == null) {
                tasks[id] = host(id, isElastic ? newCommons(component) : shared, isElastic, false);
            }
        }
        IntConsumer beforeStart = isElastic ? id -> {} : id -> renew(id, shared);
        Lane lane = new Lane(component.id, new Lane.Seat(ticket, firstTask, count, number), tasks,
                beforeStart, credentials, new Turn(plan.conf, contexts.worker));
        lane.start();
        lanes.removeIf(each -> !each.isAlive());
        lanes.add(lane);
    }

    private HostedTask.Commons newCommons(Plan.Component component) {
        return new HostedTask.Commons(plan.confOf(component), new HashMap<>());
    }

    private HostedTask host(int id, HostedTask.Commons commons, boolean isElastic, boolean isSuccessor) {
        Plan.Component component = plan.componentOfTask[id];
        HostedTask.Setting setting =
                new HostedTask.Setting(id, plan, contexts, commons, outboxes, eventLogs[id], credentials);
        return contexts.isSpout(component.id)
                ? new SpoutTask(setting, TridentGuards.guard(component.id, (ISpout) instances[id]))
                : new BoltTask(setting, TridentGuards.guard(component.id, (IBolt) instances[id], isSuccessor),
                          !isElastic && component.taskCount > 1);
    }

    /**
     * On the lane that is about to start the task, which a rebalance may have taken from another executor.
     */
    private void renew(int id, HostedTask.Commons commons) {
        HostedTask former = tasks[id];
        if (former.commons == commons) {
            return;
        }
        if (former.hasRun()) {
            try {
                instances[id] = code.newComponent(plan.componentOfTask[id].id);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("cannot make the component again for a rebalance", e);
            }
        }
        tasks[id] = host(id, commons, false, former.hasRun());
    }

    /** Runs a custom grouping for a task of another host, on that task's lane. */
    int[] chooseTasks(int task, int route, byte[] values) {
        if (Thread.currentThread().getContextClassLoader() == null) {
            Thread.currentThread().setContextClassLoader(ClassLoader.getSystemClassLoader());
        }
        Owner.set(task);
        List<Object> tuple = new PackedValues.Reader(values).nextTuple();
        return credentials.hasPlugins()
                ? credentials.callAsSubject(() -> routers[task].chooseCustom(route, tuple))
                : routers[task].chooseCustom(route, tuple);
    }

    /**
     * The engine has stopped. Lanes clean up on their own threads, unless user code will not let go of them.
     */
    void finish(long nanos) throws InterruptedException {
        long deadline = System.nanoTime() + nanos;
        Thread closer = startDaemon("cleanup", () -> {
            lanes.forEach(Lane::endTurn);
            awaitLanes(System.nanoTime() + PATIENCE_NANOS);
            lanes.forEach(Lane::interruptWork);
            awaitLanes(System.nanoTime() + PATIENCE_NANOS);
            lanes.forEach(Lane::cleanUp);
            awaitLanes(deadline - 3 * PATIENCE_NANOS);
            Owner.set(0);
            workerHooks.forEach(hook -> Faults.survive(0, hook::shutdown));
            contexts.metrics.close(PATIENCE_NANOS);
            logs.finish();
        });
        TimeUnit.NANOSECONDS.timedJoin(closer, nanos);
        finished.countDown();
    }

    private void awaitLanes(long deadline) {
        try {
            for (Lane lane : lanes) {
                TimeUnit.NANOSECONDS.timedJoin(lane, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    void exit(int status, long nanos) {
        startDaemon("halt", () -> {
            try {
                TimeUnit.NANOSECONDS.sleep(nanos);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            Runtime.getRuntime().halt(status);
        });
        System.exit(status);
    }

    /** When user code calls System.exit, the components still get to clean up. */
    private void onJvmShutdown() {
        if (finished.getCount() == 0) {
            return;
        }
        Faults.fatal(0, "the JVM is shutting down: Java code called System.exit");
        try {
            finished.await(plan.stopLimitMillis, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Thread startDaemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
