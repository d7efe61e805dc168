package e2e.kit.trident;

import e2e.kit.Journal;
import java.util.Map;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.tuple.TridentTuple;

/** Records each tuple, and lets it pass. */
public final class Note extends BaseFilter {
    private static final long serialVersionUID = 1;
    private final String kind;
    private transient Journal journal;
    private int partition;

    public Note(String kind) {
        this.kind = kind;
    }

    @Override
    public void prepare(Map<String, Object> conf, TridentOperationContext context) {
        journal = new Journal(conf);
        partition = context.getPartitionIndex();
    }

    @Override
    public boolean isKeep(TridentTuple tuple) {
        journal.write(kind, "values", tuple, "partition", partition);
        return true;
    }
}
