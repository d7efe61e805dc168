package bench;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.core.io.InputStatus;

/** Each subtask counts from 0 until the meter stops it, and ends on a multiple of `cycle`. */
final class Numbers extends NumberSequenceSource {
    private static final long serialVersionUID = 1L;

    /** What each subtask has emitted, once it has ended. */
    static final List<Long> TOTALS = new CopyOnWriteArrayList<>();

    private final int cycle;

    Numbers(int cycle) {
        super(0, Long.MAX_VALUE);
        this.cycle = cycle;
    }

    @Override
    public SourceReader<Long, NumberSequenceSplit> createReader(SourceReaderContext context) {
        return new Reader();
    }

    private final class Reader implements SourceReader<Long, NumberSequenceSplit> {
        private long next;

        @Override
        public InputStatus pollNext(ReaderOutput<Long> output) {
            if (Meter.stopRequested && next % cycle == 0) {
                synchronized (TOTALS) {
                    TOTALS.add(next);
                    Meter.EMITTED.add(next);
                }
                return InputStatus.END_OF_INPUT;
            }
            output.collect(next++);
            return InputStatus.MORE_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public List<NumberSequenceSplit> snapshotState(long checkpoint) {
            return List.of();
        }

        @Override
        public void start() {}

        @Override
        public void addSplits(List<NumberSequenceSplit> splits) {}

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {}
    }
}
