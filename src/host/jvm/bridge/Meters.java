package bora.bridge;

import java.util.Arrays;
import jdk.internal.vm.annotation.Contended;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.utils.TupleUtils;

/** What a task has counted since its last flush, in the order of meter.h. Its outbox's lock guards it. */
@Contended
final class Meters {
    /** Unused places at each end of the counts, which keep them on cache lines of their own. */
    private static final int MARGIN = 8;

    private final long[] counts;
    private long[] latencies = new long[4];
    private int latencyCount;

    private final Plan.Component component;
    /** Acks come in runs from one input. These are the latest tuple's names, and the place of its meter. */
    private String lastSource;
    private String lastStream;
    private int lastPlace = -1;

    Meters(Plan.Component component) {
        this.component = component;
        counts =
                new long[placeOfMeter(component.streams.length + component.inputSources.length + 1) + MARGIN];
    }

    private static int placeOfMeter(int meter) {
        return MARGIN + meter * Engine.COUNT_KINDS;
    }

    void emitted(int stream, int targets) {
        counts[placeOfMeter(stream) + Engine.COUNT_EMITTED]++;
        counts[placeOfMeter(stream) + Engine.COUNT_TRANSFERRED] += targets;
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
        return counts.length - MARGIN - Engine.COUNT_KINDS;
    }

    /** Negative for a tuple that user code made up. */
    private int placeOf(Tuple input) {
        String source = input.getSourceComponent();
        String stream = input.getSourceStreamId();
        if (source != lastSource || stream != lastStream) {
            lastPlace = search(input, source, stream);
            lastSource = source;
            lastStream = stream;
        }
        return lastPlace;
    }

    private int search(Tuple input, String source, String stream) {
        for (int i = 0; i < component.inputSources.length; i++) {
            if (component.inputSources[i].equals(source) && component.inputStreams[i].equals(stream)) {
                return placeOfMeter(component.streams.length + i);
            }
        }
        return TupleUtils.isTick(input) ? placeOfTicks() : -1;
    }

    /** Also tells the engine that the task holds no output. */
    void handOver(int task) {
        Engine.outputSent(task, counts, MARGIN, latencies, latencyCount);
        Arrays.fill(counts, 0);
        latencyCount = 0;
    }
}
