package bora.bridge;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.storm.daemon.StormCommon;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Sends a sample of a task's emits to its event logger: the twin of events.c. Any thread may call. */
final class EventLog {
    private final int task;
    private final String component;
    private final String topologyId;
    private final Outbox outbox;
    private final ByteBuffer pressures;
    /** The one to this component's logger. */
    private final int channel;

    private volatile double percent;
    private volatile boolean drops;
    private volatile boolean sendsText;

    private EventLog(Plan plan, int task, Outbox outbox, Route route) {
        this.task = task;
        this.outbox = outbox;
        component = plan.componentOfTask[task].id;
        topologyId = plan.topologyId;
        pressures = Engine.pressures(task);
        channel = route.firstChannel + route.pick(new Values(component));
    }

    /** Null if no event logger hears the task. */
    static EventLog of(Plan plan, int task, Router router, Outbox outbox) {
        for (Route route : router.routes) {
            if (route.subscriber.id.equals(StormCommon.EVENTLOGGER_COMPONENT_ID)) {
                return new EventLog(plan, task, outbox, route);
            }
        }
        return null;
    }

    void follow(Map<String, Double> percents) {
        percent = percents.getOrDefault(component, percents.getOrDefault(topologyId, 0.0));
    }

    /** After each emit. {@code messageId} may be null. */
    void offer(List<Object> values, Object messageId) {
        double share = percent;
        if (share > 0 && ThreadLocalRandom.current().nextDouble(100) < share && !isCutOff()) {
            log(values, messageId);
        }
    }

    private boolean isCutOff() {
        boolean isAway = pressures.get(channel) == Engine.PRESSURE_AWAY;
        if (isAway && !drops) {
            Faults.warn(task, "events are not logged until the event logger's worker is back");
        }
        drops = isAway;
        return isAway;
    }

    /** Message ids never had to be fit for Kryo, and looking into a topology must not be what ends it. */
    private void log(List<Object> values, Object messageId) {
        if (!sendsText) {
            try {
                send(values, messageId);
                return;
            } catch (Encoder.Unsendable refusal) {
                sendsText = true;
                Faults.warn(
                        task, "events go to their logger as text from now on, since " + refusal.getMessage());
            }
        }
        List<Object> texts = new ArrayList<>();
        values.forEach(value -> texts.add(textOf(value)));
        send(texts, textOf(messageId));
    }

    private static String textOf(Object value) {
        return value != null ? value.toString() : null;
    }

    private void send(List<Object> values, Object messageId) {
        outbox.emitAnchored(Outbox.BRIDGE, StormCommon.EVENTLOGGER_STREAM_ID, null,
                new Values(component, messageId, System.currentTimeMillis(), values), (Tuple) null);
    }
}
