package bora.bridge;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import jdk.internal.vm.annotation.Contended;
import org.apache.storm.Config;
import org.apache.storm.hooks.ITaskHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.BoltFailInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.spout.ISpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.ConfigUtils;
import org.apache.storm.utils.ObjectReader;

/**
 * Tells a task's hooks, and the log under topology.debug, what the task does. Callers ask {@link #any} first,
 * so that a task with neither pays for nothing else. Any thread may call.
 */
@Contended
final class Observers {
    /** Stands in for a spout's message id while its tree is pending. */
    static final class Birth {
        final Object messageId;
        final String stream;
        /** Only kept for the log. */
        final List<Object> values;
        /** Null unless it was sampled. */
        final Long millis;
        long root;

        private Birth(Object messageId, String stream, List<Object> values, Long millis) {
            this.messageId = messageId;
            this.stream = stream;
            this.values = values;
            this.millis = millis;
        }
    }

    /** A bolt's latency for a tuple that was not sampled. A spout's is null. */
    private static final long UNSAMPLED = -1;

    private final int task;
    private final TopologyContext context;
    /** The context's own list, to which user code may add at any time. */
    private final List<ITaskHook> hooks;
    /** Null without topology.debug. */
    private final DebugLog log;
    private final BooleanSupplier sampler;
    /**
     * Its instance has been replaced, and its hooks are cleaned up. The instance's threads may see this
     * late.
     */
    private boolean isMuted;

    Observers(TopologyContext context, Map<String, Object> conf) {
        this.context = context;
        task = context.getThisTaskId();
        hooks = context.getHooks();
        boolean debugs = Boolean.TRUE.equals(conf.get(Config.TOPOLOGY_DEBUG));
        log = debugs ? new DebugLog(context.getThisComponentId(), task) : null;
        double rate = ObjectReader.getDouble(conf.get(Config.TOPOLOGY_STATS_SAMPLE_RATE), 0.0);
        sampler = rate > 0 ? ConfigUtils.evenSampler((int) Math.max(1 / rate, 1)) : () -> false;
    }

    boolean any() {
        return (log != null || !hooks.isEmpty()) && !isMuted;
    }

    void mute() {
        isMuted = true;
    }

    void addAutoHooks(Map<String, Object> conf) {
        if (conf.get(Config.TOPOLOGY_AUTO_TASK_HOOKS) instanceof List<?> classes) {
            for (Object name : classes) {
                try {
                    context.addTaskHook(
                            (ITaskHook) Class.forName((String) name).getConstructor().newInstance());
                } catch (ReflectiveOperationException | ClassCastException e) {
                    throw new IllegalStateException("cannot make the task hook " + name
                                    + (", which must be a public ITaskHook with a constructor without "
                                            + "arguments"),
                            e);
                }
            }
        }
    }

    /** One that throws does not keep the others, or the component, from cleaning up. */
    void cleanUp() {
        for (ITaskHook hook : List.copyOf(hooks)) {
            Faults.survive(task, hook::cleanup);
        }
    }

    /** Before the tuple leaves, so that no hook hears of its execution first. */
    void emitting(String stream, Integer directTask, List<Object> values, List<Integer> targets) {
        if (log != null) {
            log.emitting(stream, directTask, values, targets);
        }
        // Storm gives a null for a direct emit to a task that does not subscribe.
        boolean isAstray = directTask != null && targets.isEmpty();
        new EmitInfo(values, stream, task, isAstray ? Collections.singletonList(null) : targets)
                .applyOn(context);
    }

    private Long sample() {
        return sampler.getAsBoolean() ? System.currentTimeMillis() : null;
    }

    // Bolts

    void execute(IBolt bolt, TupleImpl tuple) {
        if (log != null) {
            log.received(tuple);
        }
        Long start = sample();
        if (start != null) {
            tuple.setExecuteSampleStartTime(start);
        }
        bolt.execute(tuple);
        long latency = latencyOf(tuple);
        if (log != null) {
            log.executed(tuple, latency);
        }
        new BoltExecuteInfo(tuple, task, latency).applyOn(context);
    }

    void acked(Tuple input) {
        long latency = latencyOf(input);
        if (log != null) {
            log.settled("ack", input, latency);
        }
        new BoltAckInfo(input, task, latency).applyOn(context);
    }

    void failed(Tuple input) {
        long latency = latencyOf(input);
        if (log != null) {
            log.settled("fail", input, latency);
        }
        new BoltFailInfo(input, task, latency).applyOn(context);
    }

    private static long latencyOf(Tuple input) {
        Long start = input instanceof TupleImpl tuple ? tuple.getExecuteSampleStartTime() : null;
        return start != null ? System.currentTimeMillis() - start : UNSAMPLED;
    }

    // Spouts

    Birth newBirth(Object messageId, String stream, List<Object> values) {
        return new Birth(messageId, stream, log != null ? values : null, sample());
    }

    /** {@code kept} is a Birth, or the message id of a tuple that was emitted before there were observers. */
    void deliver(ISpout spout, Object kept, int outcome) {
        Birth birth = kept instanceof Birth known ? known : new Birth(kept, null, null, null);
        Long latency = birth.millis != null ? System.currentTimeMillis() - birth.millis : null;
        if (outcome == Engine.OUTCOME_ACKED) {
            ack(spout, birth.root, birth.messageId, latency);
            return;
        }
        if (log != null) {
            log.failing(birth, outcome == Engine.OUTCOME_TIMED_OUT);
        }
        spout.fail(birth.messageId);
        new SpoutFailInfo(birth.messageId, task, latency).applyOn(context);
    }

    void ack(ISpout spout, long root, Object messageId, Long latency) {
        if (log != null) {
            log.acking(root, messageId);
        }
        spout.ack(messageId);
        new SpoutAckInfo(messageId, task, latency).applyOn(context);
    }
}
