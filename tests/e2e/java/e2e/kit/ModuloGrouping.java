package e2e.kit;

import java.util.List;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.task.WorkerTopologyContext;

/** Sends the number n, a tuple's first value, to the first n % modulus targets: none, one or several. */
public final class ModuloGrouping implements CustomStreamGrouping {
    private static final long serialVersionUID = 1L;

    private final int modulus;
    private transient List<Integer> targets;

    public ModuloGrouping(Integer modulus) {
        this.modulus = modulus;
    }

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
        this.targets = targets;
    }

    @Override
    public List<Integer> chooseTasks(int sender, List<Object> values) {
        return targets.subList(0, (Integer) values.get(0) % modulus);
    }
}
