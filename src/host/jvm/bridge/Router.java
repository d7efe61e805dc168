package bora.bridge;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jdk.internal.vm.annotation.Contended;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.utils.Utils;

/**
 * Chooses the channels for a task's tuples, from the engine's tables. It is in Java because emit must return
 * the task ids at once. One thread at a time uses it.
 */
@Contended
final class Router {
    @Contended
    static final class Stream {
        final String id;
        final int index;
        final int fieldCount;
        final Route[] routes;
        /** Its only route, if that sends each tuple to one task by the engine's own rules. Else null. */
        final Route sole;
        boolean warnedOfFields;

        Stream(String id, int index, int fieldCount, Route[] routes) {
            this.id = id;
            this.index = index;
            this.fieldCount = fieldCount;
            this.routes = routes;
            sole = routes.length == 1 && routes[0].picksOne() ? routes[0] : null;
        }
    }

    /** In the engine's order. */
    final List<Route> routes = new ArrayList<>();

    private final int task;
    private final Map<String, Stream> streams = new HashMap<>();
    private final Stream defaultStream;
    private int[] chosen = new int[4];
    private int chosenCount;

    Router(Plan plan, int task, UserCode code, WorkerTopologyContext context)
            throws ReflectiveOperationException {
        this.task = task;
        Plan.Component component = plan.componentOfTask[task];
        ByteBuffer pressures = plan.loadAware ? Engine.pressures(task) : null;
        for (int index = 0; index < component.streams.length; index++) {
            GlobalStreamId stream = new GlobalStreamId(component.id, component.streams[index]);
            int first = routes.size();
            while (routes.size() < component.routes.size()
                    && component.routes.get(routes.size()).stream == index) {
                Plan.RouteSpec spec = component.routes.get(routes.size());
                Plan.Component subscriber = plan.components.get(spec.subscriber);
                CustomStreamGrouping custom = null;
                if (spec.grouping == Plan.Grouping.CUSTOM) {
                    custom = code.newGrouping(stream, subscriber.id);
                    custom.prepare(context, stream, subscriber.tasks());
                }
                routes.add(new Route(spec, subscriber, task, custom, pressures));
            }
            Route[] ofStream = routes.subList(first, routes.size()).toArray(new Route[0]);
            int fieldCount = context.getComponentOutputFields(stream).size();
            streams.put(
                    stream.get_streamId(), new Stream(stream.get_streamId(), index, fieldCount, ofStream));
        }
        defaultStream = streams.get(Utils.DEFAULT_STREAM_ID);
    }

    /** Any thread may call. */
    Stream stream(String id) {
        Stream stream = Utils.DEFAULT_STREAM_ID.equals(id) ? defaultStream : streams.get(id);
        if (stream == null) {
            throw new IllegalArgumentException(
                    "Unknown stream ID: " + id + ". Declare it in declareOutputFields");
        }
        return stream;
    }

    /** Returns how many channels get the tuple. {@code directTask} is null unless the emit is direct. */
    int route(Stream stream, Integer directTask, List<Object> values) {
        if (values.size() != stream.fieldCount && !stream.warnedOfFields) {
            stream.warnedOfFields = true;
            Faults.warn(task,
                    "wrong number of fields: stream \"" + stream.id + "\" declares " + stream.fieldCount
                            + ", but got " + values.size()
                            + ". Such tuples are passed on, and this is logged once");
        }
        chosenCount = 0;
        for (Route route : stream.routes) {
            if (directTask == null) {
                follow(route, stream, values);
            } else if (route.reaches(directTask)) {
                followDirect(route, stream, directTask);
            }
        }
        return chosenCount;
    }

    /** The index of one of the channels that route chose. */
    int chosen(int which) {
        return chosen[which];
    }

    int[] allChosen() {
        return Arrays.copyOf(chosen, chosenCount);
    }

    /** Goes back to what allChosen returned, after other tuples may have been routed. */
    void restore(int[] channels) {
        System.arraycopy(channels, 0, chosen, 0, channels.length);
        chosenCount = channels.length;
    }

    private void follow(Route route, Stream stream, List<Object> values) {
        if (route.picksOne()) {
            choose(route, route.pick(values));
        } else if (route.grouping == Plan.Grouping.ALL) {
            for (int place = 0; place < route.subscriber.taskCount; place++) {
                choose(route, place);
            }
        } else if (route.grouping == Plan.Grouping.CUSTOM) {
            for (int place : route.byCustom(values)) {
                choose(route, place);
            }
        } else {
            throw new IllegalArgumentException("Cannot do regular emit to direct stream: \""
                    + route.subscriber.id + "\" takes \"" + stream.id
                    + "\" by direct grouping, so use emitDirect");
        }
    }

    private void followDirect(Route route, Stream stream, int directTask) {
        if (route.grouping != Plan.Grouping.DIRECT) {
            throw new IllegalArgumentException("Cannot emitDirect to a task expecting a regular grouping: \""
                    + route.subscriber.id + "\" does not take \"" + stream.id + "\" by direct grouping");
        }
        choose(route, directTask - route.subscriber.firstTask);
    }

    private void choose(Route route, int place) {
        if (chosenCount == chosen.length) {
            chosen = Arrays.copyOf(chosen, chosenCount * 2);
        }
        chosen[chosenCount++] = route.firstChannel + place;
    }

    /** The ids of the tasks that one custom grouping chooses. */
    int[] chooseCustom(int index, List<Object> values) {
        Route route = routes.get(index);
        int[] tasks = route.byCustom(values);
        for (int i = 0; i < tasks.length; i++) {
            tasks[i] += route.subscriber.firstTask;
        }
        return tasks;
    }
}
