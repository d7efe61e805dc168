package bora.bridge;

import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.spout.CheckPointState;
import org.apache.storm.spout.CheckpointSpout;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/**
 * Knows whether a bolt of a stateful topology is in the middle of a checkpoint. A successor would then commit
 * what it never prepared, or not pass the checkpoint on, and Storm would retry that commit for ever. Only the
 * bolt's lane calls.
 */
final class CheckpointWatch {
    /** Each step comes once from every task upstream. */
    private final int copies;
    private List<Object> step;
    private int seen;
    private boolean isBetweenCheckpoints = true;

    private CheckpointWatch(int copies) {
        this.copies = copies;
    }

    /** Null for a bolt that takes no checkpoints. */
    static CheckpointWatch of(TopologyContext context) {
        int copies = 0;
        for (GlobalStreamId input : context.getThisSources().keySet()) {
            if (input.get_streamId().equals(CheckpointSpout.CHECKPOINT_STREAM_ID)) {
                copies += context.getComponentTasks(input.get_componentId()).size();
            }
        }
        return copies > 0 ? new CheckpointWatch(copies) : null;
    }

    void see(Tuple input) {
        if (!CheckpointSpout.isCheckpoint(input)) {
            return;
        }
        seen = input.getValues().equals(step) ? seen + 1 : 1;
        step = input.getValues();
        isBetweenCheckpoints = seen % copies == 0 && !step.contains(CheckPointState.Action.PREPARE);
    }

    boolean isBetweenCheckpoints() {
        return isBetweenCheckpoints;
    }
}
