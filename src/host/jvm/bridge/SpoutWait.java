package bora.bridge;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.policy.IWaitStrategy;
import org.apache.storm.policy.WaitStrategyPark;
import org.apache.storm.policy.WaitStrategyProgressive;
import org.apache.storm.utils.ReflectionUtils;

/** A user's own topology.spout.wait.strategy, which may pace a spout's calls to the outside. */
final class SpoutWait {
    private final IWaitStrategy strategy;
    private int idleCount;
    private long emitsWhenLastIdle;

    private SpoutWait(IWaitStrategy strategy) {
        this.strategy = strategy;
    }

    /** Null for Storm's two strategies, whose pauses the engine makes. */
    static SpoutWait of(Map<String, Object> conf) {
        if (!(conf.get(Config.TOPOLOGY_SPOUT_WAIT_STRATEGY) instanceof String name)
                || name.equals(WaitStrategyProgressive.class.getName())
                || name.equals(WaitStrategyPark.class.getName())) {
            return null;
        }
        IWaitStrategy strategy = ReflectionUtils.newInstance(name);
        strategy.prepare(conf, IWaitStrategy.WaitSituation.SPOUT_WAIT);
        return new SpoutWait(strategy);
    }

    /** After a nextTuple that emitted nothing. {@code emits} is the task's total so far. */
    void idle(long emits) {
        try {
            idleCount = strategy.idle(emits == emitsWhenLastIdle ? idleCount : 0);
            emitsWhenLastIdle = emits;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
