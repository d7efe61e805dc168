package bora.bridge;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import jdk.internal.vm.annotation.Contended;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.grouping.LoadAwareCustomStreamGrouping;
import org.apache.storm.grouping.LoadMapping;

/** One subscription, as one sending task sees it. Its choices are route.c's. */
@Contended
final class Route {
    /** Places among the subscriber's tasks, that a shuffle goes round. */
    @Contended
    private static final class Ring {
        final int[] places;
        int cursor;

        Ring(int[] places) {
            this.places = places;
            cursor = ThreadLocalRandom.current().nextInt(places.length);
        }
    }

    private static final int STINT_TOLERANCE = 4;

    final Plan.Grouping grouping;
    final Plan.Component subscriber;
    final int firstChannel;
    final int sender;

    private final int taskCount;
    /** A fields grouping has at least one: with none it is global. */
    private final int[] keys;
    private final CustomStreamGrouping custom;
    /** Null where a shuffle ignores load. */
    private final ByteBuffer pressures;
    private final Ring near;
    /** Null if it would be empty. */
    private final Ring far;
    /** All of the sender's. Its outbox sets them. */
    Channel[] channels;
    /** See Route in route.h. */
    private int stint;
    private int roundLeft;
    private int stintPlace;
    private int stintLeft;

    Route(Plan.RouteSpec spec, Plan.Component subscriber, int sender, CustomStreamGrouping custom,
            ByteBuffer pressures) {
        grouping = spec.grouping;
        firstChannel = spec.firstChannel;
        taskCount = subscriber.taskCount;
        keys = spec.keys;
        this.subscriber = subscriber;
        this.sender = sender;
        this.custom = custom;
        this.pressures = pressures;
        near = new Ring(spec.near);
        far = spec.far.length > 0 ? new Ring(spec.far) : null;
    }

    boolean picksOne() {
        return grouping == Plan.Grouping.SHUFFLE || grouping == Plan.Grouping.FIELDS
                || grouping == Plan.Grouping.GLOBAL;
    }

    /** For a route that picks one task: its place among the subscriber's. */
    int pick(List<Object> values) {
        if (grouping == Plan.Grouping.FIELDS) {
            return byFields(values);
        }
        return taskCount == 1 || grouping == Plan.Grouping.GLOBAL ? 0 : shuffle();
    }

    /** See route_rewind. */
    void rewind() {
        near.cursor = 0;
        roundLeft = 0;
        stintLeft = 0;
    }

    private int shuffle() {
        if (stintLeft == 0 || channels[firstChannel + stintPlace].isEmpty()) {
            stintPlace = nextPlace();
            stintLeft = nextStint();
        }
        stintLeft--;
        return stintPlace;
    }

    private int nextStint() {
        if (roundLeft == 0) {
            roundLeft = near.places.length;
            int sum = 0;
            for (int place : near.places) {
                sum += channels[firstChannel + place].stint();
            }
            stint = sum / near.places.length;
        }
        roundLeft--;
        int own = channels[firstChannel + stintPlace].stint();
        return own * STINT_TOLERANCE >= stint ? stint : own;
    }

    private int nextPlace() {
        int nearby = turn(near);
        Ring ring = nearby != Engine.PRESSURE_OPEN && far != null && turn(far) < nearby ? far : near;
        return ring.places[ring.cursor];
    }

    /** Moves the cursor to the next of the least pressed, and returns their pressure. */
    private int turn(Ring ring) {
        int[] places = ring.places;
        int index = ring.cursor;
        int least = pressureAt(places[index]) == Engine.PRESSURE_AWAY ? Engine.PRESSURE_AWAY
                                                                      : Engine.PRESSURE_FULL;
        for (int tried = 0; tried < places.length && least != Engine.PRESSURE_OPEN; tried++) {
            index = index + 1 == places.length ? 0 : index + 1;
            int pressure = pressureAt(places[index]);
            if (pressure < least) {
                least = pressure;
                ring.cursor = index;
            }
        }
        return least;
    }

    private int pressureAt(int place) {
        return pressures != null ? pressures.get(firstChannel + place) : Engine.PRESSURE_OPEN;
    }

    /** Arrays.deepHashCode of the keys, without the array. */
    private int byFields(List<Object> values) {
        int hash = 31 + hashOf(values.get(keys[0]));
        for (int i = 1; i < keys.length; i++) {
            hash = 31 * hash + hashOf(values.get(keys[i]));
        }
        return Math.floorMod(hash, taskCount);
    }

    private static int hashOf(Object key) {
        if (key == null) {
            return 0;
        }
        return key.getClass().isArray() ? Arrays.deepHashCode(new Object[] {key}) - 31 : key.hashCode();
    }

    /** Places among the subscriber's tasks. */
    int[] byCustom(List<Object> values) {
        List<Integer> tasks = custom.chooseTasks(sender, values);
        int[] places = new int[tasks.size()];
        for (int i = 0; i < places.length; i++) {
            if (!reaches(tasks.get(i))) {
                throw new IllegalArgumentException(custom.getClass().getName() + " chose task " + tasks.get(i)
                        + ", but \"" + subscriber.id + "\" has tasks " + subscriber.tasks());
            }
            places[i] = tasks.get(i) - subscriber.firstTask;
        }
        return places;
    }

    boolean wantsLoads() {
        return custom instanceof LoadAwareCustomStreamGrouping;
    }

    /** Any thread may call. A load runs from 0 to 1, and is that of this sender's own channel. */
    void refreshLoad() {
        Map<Integer, Double> loads = new HashMap<>();
        for (int place = 0; place < subscriber.taskCount; place++) {
            loads.put(subscriber.firstTask + place, switch (pressureAt(place)) {
                case Engine.PRESSURE_OPEN -> 0.0;
                case Engine.PRESSURE_BUSY -> 0.5;
                case Engine.PRESSURE_FULL -> 0.875;
                default -> 1.0;
            });
        }
        LoadMapping mapping = new LoadMapping();
        mapping.setLocal(loads);
        ((LoadAwareCustomStreamGrouping) custom).refreshLoad(mapping);
    }

    boolean reaches(int task) {
        return task >= subscriber.firstTask && task < subscriber.firstTask + subscriber.taskCount;
    }
}
