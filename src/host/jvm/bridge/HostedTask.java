package bora.bridge;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.metric.api.IMetric;
import org.apache.storm.task.TopologyContext;

/** What a Java spout's and a Java bolt's task have in common. Its lane calls serve. */
abstract class HostedTask {
    /**
     * What a task is made from. Tasks that share one thread share their conf and executorData, as on Storm.
     */
    record Setting(int id, Plan plan, Contexts contexts, Map<String, Object> conf,
            Map<String, Object> executorData, Outbox[] outboxes, EventLog events, Credentials credentials) {}

    final int id;
    final Outbox outbox;
    final Map<String, Object> conf;
    final TopologyContext context;
    final Observers observers;
    final boolean hasAckers;

    private final AtomicBoolean opened = new AtomicBoolean();
    private final AtomicBoolean stopped = new AtomicBoolean();
    private final Object component;
    /** Null in a topology without event loggers. */
    private final EventLog events;
    private final Credentials credentials;
    private final Metrics metrics;
    private final Map<Integer, Map<Integer, Map<String, IMetric>>> registeredMetrics = new HashMap<>();
    private final Queue<Runnable> errands = new ConcurrentLinkedQueue<>();
    private Map<String, String> credentialsTold;

    HostedTask(Setting setting, Object component) {
        this.component = component;
        credentials = setting.credentials();
        id = setting.id();
        outbox = setting.outboxes()[id];
        conf = setting.conf();
        metrics = setting.contexts().metrics;
        context = setting.contexts().forTask(id, setting.executorData(), registeredMetrics, opened);
        observers = new Observers(context, conf);
        outbox.reportTo(observers);
        events = setting.events();
        hasAckers = setting.plan().hasAckers;
    }

    /** Calls open or prepare. */
    abstract void open();

    /** Calls close or cleanup. */
    abstract void close();

    abstract void work(int kind, Turn turn);

    final void serve(int kind, Turn turn) {
        if (kind == Engine.WORK_FLUSH) {
            outbox.flush(turn.get(Engine.AGED) != 0);
            return;
        }
        outbox.beginTurn();
        if (kind == Engine.WORK_ERRAND) {
            credentialsTold = credentials.tell(component, credentialsTold);
            for (int left = errands.size(); left > 0; left--) {
                errands.remove().run();
            }
            outbox.postNotes();
        } else {
            work(kind, turn);
        }
    }

    final void start() {
        observers.addAutoHooks(conf);
        credentialsTold = credentials.tell(component, null);
        open();
        opened.set(true);
        metrics.addTask(context, component, registeredMetrics, this::runOnLane);
    }

    /** Between two calls of the component, however held back the task is. Any thread may call. */
    private void runOnLane(Runnable errand) {
        errands.add(errand);
        Engine.requestErrand(id);
    }

    /** Does nothing but the first time. */
    final void stop() {
        if (stopped.getAndSet(true)) {
            return;
        }
        observers.cleanUp();
        if (opened.get()) {
            close();
        }
    }

    /** Returns {@code targets}. */
    final List<Integer> emitted(List<Object> values, Object messageId, List<Integer> targets) {
        if (events != null) {
            events.offer(values, messageId);
        }
        return targets;
    }
}
