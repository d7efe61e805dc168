package bora.bridge;

import java.util.Arrays;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.TupleUtils;

/** What a task has counted since its last flush, in the order of meter.h. Its outbox's lock guards it. */
final class Meters {
    final long[] counts;

    private final Plan.Component component;
    /** Acks come in runs from one input, so the search starts at the latest. */
    private int lastInput;

    Meters(Plan.Component component) {
        this.component = component;
        counts =
                new long[(component.streams.length + component.inputSources.length + 1) * Engine.COUNT_KINDS];
    }

    /**
     * Times this tuple until its ack. Reading the clock for every tuple would cost more than the rest of it.
     */
    static void sample(TupleImpl tuple) {
        tuple.setProcessSampleStartTime(System.nanoTime());
    }

    void emitted(int stream, int targets) {
        counts[stream * Engine.COUNT_KINDS + Engine.COUNT_EMITTED]++;
        counts[stream * Engine.COUNT_KINDS + Engine.COUNT_TRANSFERRED] += targets;
    }

    void noted(int kind, Tuple input) {
        int place = placeOf(input);
        if (place < 0) {
            return;
        }
        if (kind == Engine.NOTE_FAIL) {
            counts[place + Engine.COUNT_FAILED]++;
        } else if (kind == Engine.NOTE_ACK) {
            counts[place + Engine.COUNT_ACKED]++;
            Long start = input instanceof TupleImpl tuple ? tuple.getProcessSampleStartTime() : null;
            if (start != null) {
                counts[place + Engine.COUNT_LATENCY] += System.nanoTime() - start;
                counts[place + Engine.COUNT_LATENCY_SAMPLES]++;
            }
        }
    }

    /** Negative for a tuple that user code made up. */
    private int placeOf(Tuple input) {
        String source = input.getSourceComponent();
        String stream = input.getSourceStreamId();
        for (int left = component.inputSources.length; left > 0; left--) {
            if (component.inputSources[lastInput].equals(source)
                    && component.inputStreams[lastInput].equals(stream)) {
                return (component.streams.length + lastInput) * Engine.COUNT_KINDS;
            }
            lastInput = (lastInput + 1) % component.inputSources.length;
        }
        return TupleUtils.isTick(input) ? counts.length - Engine.COUNT_KINDS : -1;
    }

    void clear() {
        Arrays.fill(counts, 0);
    }
}
