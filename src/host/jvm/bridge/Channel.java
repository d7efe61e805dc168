package bora.bridge;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import jdk.internal.vm.annotation.Contended;

/**
 * The batch that a task is filling for one destination, under its outbox's lock.
 *
 * <p>Rows are copied into the engine. Values bound for Java in this worker stay here, by reference, in one
 * fresh array per batch: the engine delivers a channel's batches in order, so the oldest array is always the
 * one being executed.
 */
@Contended
final class Channel {
    /** How values travel: to Java by reference, to Java as bytes, and to any other host or a durable log. */
    enum Form { OBJECTS, KRYO, PACKED }

    /** A batch's values. The engine's lock, which each batch passes, orders the two ends' use of it. */
    private static final class Parcel {
        long sequence;
        Object[] objects;
        Parcel next;
    }

    private static final int FIRST_CAPACITY = 4;
    private static final long[] NO_LONGS = {};

    final int index;
    /** What emit returns when this is the only target. */
    final List<Integer> target;
    final Form form;

    /** Null unless the destination sheds by a field that the engine cannot read. */
    private final Marker marker;
    /** Null for OBJECTS with no marker. */
    private final PackedValues.Writer bytes;
    /** The ends of a queue: the empty parcel that the sender fills next, and the destination's oldest. */
    private Parcel unsent = new Parcel();
    private Parcel oldest = unsent;
    private int limit = 1;
    private int stint = 1;
    private int count;
    private int lastCount;
    private long[] rows = NO_LONGS;
    private Object[] objects;
    private long[] anchors = NO_LONGS;
    private int anchorLongs;

    Channel(int index, int destination, Form form, Marker marker) {
        this.index = index;
        this.form = form;
        target = Collections.singletonList(destination);
        this.marker = form != Form.PACKED ? marker : null;
        bytes = form == Form.OBJECTS && marker == null ? null : new PackedValues.Writer();
    }

    /** {@code encoder} holds the same values in this channel's form, unless that is OBJECTS. */
    void add(int stream, List<Object> values, Encoder encoder, long root, long edge) {
        int row = count * Engine.ROW_LONGS;
        if (row == rows.length) {
            rows = Arrays.copyOf(rows, Math.max(FIRST_CAPACITY, count * 2) * Engine.ROW_LONGS);
        }
        rows[row] = root;
        rows[row + 1] = edge;
        rows[row + 2] = bytes != null ? (long) addBytes(stream, values, encoder) << 32 | stream : stream;
        if (form == Form.OBJECTS) {
            if (objects == null || count == objects.length) {
                growObjects();
            }
            objects[count] = values;
        }
        count++;
    }

    /** Returns where they start. */
    private int addBytes(int stream, List<Object> values, Encoder encoder) {
        int offset = bytes.size();
        if (marker != null) {
            bytes.appendMark(marker.markOf(stream, values));
        }
        if (form != Form.OBJECTS) {
            encoder.appendTo(bytes, form);
        }
        return offset;
    }

    private void growObjects() {
        objects = objects == null ? new Object[Math.min(limit, Math.max(FIRST_CAPACITY, lastCount * 2))]
                                  : Arrays.copyOf(objects, count * 2);
    }

    /** For a tuple in any number of trees. See Row in batch.h. */
    void add(int stream, List<Object> values, Encoder encoder, Anchors trees) {
        if (trees.count() == 1) {
            add(stream, values, encoder, trees.pairs()[0], trees.pairs()[1]);
            return;
        }
        int longs = 2 * trees.count();
        add(stream, values, encoder, 0, longs == 0 ? 0 : (long) (anchorLongs / 2) << 32 | trees.count());
        if (anchors.length < anchorLongs + longs) {
            anchors = Arrays.copyOf(anchors, Math.max(anchorLongs + longs, 2 * anchors.length));
        }
        System.arraycopy(trees.pairs(), 0, anchors, anchorLongs, longs);
        anchorLongs += longs;
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** How many tuples in a row a shuffle may put into this batch. */
    int stint() {
        return stint;
    }

    boolean isFull() {
        return count >= limit
                || anchorLongs * Long.BYTES + (bytes != null ? bytes.size() : 0) >= Engine.MAX_BATCH_BYTES;
    }

    /** Returns the channel's pressure. */
    int publish(int task, boolean aged) {
        if (form == Form.OBJECTS) {
            Parcel next = new Parcel();
            next.sequence = unsent.sequence + 1;
            unsent.objects = objects;
            unsent.next = next;
            unsent = next;
        }
        int answer = Engine.publish(task, index, rows, count, anchors, anchorLongs,
                bytes != null ? bytes.bytes() : null, bytes != null ? bytes.size() : 0, form.ordinal(), aged);
        lastCount = count;
        clear();
        stint = answer >>> 20;
        limit = answer >>> 8 & 0xFFF;
        return answer & 0xFF;
    }

    void clear() {
        if (bytes != null) {
            bytes.clear();
        }
        objects = null;
        count = 0;
        anchorLongs = 0;
    }

    /**
     * The destination's lane calls these two, with no lock. Earlier batches may have been withdrawn or shed.
     */
    Object[] oldestSent(long sequence) {
        while (oldest.sequence < sequence) {
            dropOldestSent();
        }
        return oldest.objects;
    }

    void dropOldestSent() {
        Parcel dropped = oldest;
        oldest = dropped.next;
        // One that has grown old would keep all later ones alive through each young collection.
        dropped.next = null;
        dropped.objects = null;
    }
}
