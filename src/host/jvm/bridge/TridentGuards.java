package bora.bridge;

import org.apache.storm.spout.ISpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.trident.topology.MasterBatchCoordinator;
import org.apache.storm.trident.topology.TridentBoltExecutor;

/**
 * Shields Trident's own components from ill-timed messages. Each can come on Storm too, but exact time-outs
 * and links that hold their tuples make some likelier. All other components pass unwrapped.
 */
final class TridentGuards {
    private static final String EMITTER_PREFIX = "spout-";

    private TridentGuards() {}

    static ISpout guard(String component, ISpout spout) {
        return component.startsWith("$mastercoord-") && spout instanceof MasterBatchCoordinator
                ? new TridentCoordinatorGuard(spout)
                : spout;
    }

    /** {@code isSuccessor} if it takes the place of an instance that has run in this worker. */
    static IBolt guard(String component, IBolt bolt, boolean isSuccessor) {
        if (!(bolt instanceof TridentBoltExecutor)) {
            return bolt;
        }
        if (component.startsWith(EMITTER_PREFIX)) {
            return new TridentEmitterGuard(component.substring(EMITTER_PREFIX.length()), bolt);
        }
        return isSuccessor ? new TridentSuccessorGuard(bolt) : bolt;
    }
}
