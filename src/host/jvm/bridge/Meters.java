package bora.bridge;

import java.util.Arrays;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.TupleUtils;

/** What a task has counted since its last flush, in the order of meter.h. Its outbox's lock guards it. */
final class Meters {
    private final long[] counts;
    private long[] latencies = new long[4];
    private int latencyCount;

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
                timed(place, System.nanoTime() - start);
            }
        }
    }

    private void timed(int place, long latency) {
        counts[place + Engine.COUNT_LATENCY] += latency;
        counts[place + Engine.COUNT_LATENCY_SAMPLES]++;
        if (place == placeOfTicks()) {
            return;
        }
        if (latencyCount == latencies.length) {
            latencies = Arrays.copyOf(latencies, 2 * latencyCount);
        }
        latencies[latencyCount++] = latency;
    }

    private int placeOfTicks() {
        return counts.length - Engine.COUNT_KINDS;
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
        return TupleUtils.isTick(input) ? placeOfTicks() : -1;
    }

    /** Also tells the engine that the task holds no output. */
    void handOver(int task) {
        Engine.outputSent(task, counts, latencies, latencyCount);
        Arrays.fill(counts, 0);
        latencyCount = 0;
    }
}
