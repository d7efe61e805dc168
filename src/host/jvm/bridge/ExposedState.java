package bora.bridge;

import bora.api.IncrementalSnapshots;
import bora.api.Snapshots;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.lang.reflect.Field;
import org.apache.storm.topology.BasicBoltExecutor;
import org.apache.storm.topology.IBasicBolt;

/** Takes and restores the snapshots of one instance of a component. Its lane calls. */
public final class ExposedState {
    private final Snapshots code;
    /** There is something for changes to be made to. A snapshot that fails takes that away. */
    private boolean hasBase;
    private Pieces.In arriving = new Pieces.In();

    ExposedState(Object component) {
        String fault = findFault(component);
        if (fault != null) {
            throw new IllegalArgumentException(fault);
        }
        code = (Snapshots) unwrap(component, Snapshots.class);
    }

    /** Null if the component exposes its state. */
    public static String findFault(Object component) {
        Object own = unwrap(component, Snapshots.class);
        return own instanceof Snapshots ? null
                                        : "its bora.recovery.state is `snapshot`, but "
                        + own.getClass().getName() + " does not implement " + Snapshots.class.getName()
                        + ": implement that, or set the state to `none` if it need remember nothing";
    }

    /** TopologyBuilder wraps a basic bolt, in a field whose name depends on the release. */
    static Object unwrap(Object component, Class<?> wanted) {
        if (wanted.isInstance(component) || !(component instanceof BasicBoltExecutor)) {
            return component;
        }
        try {
            for (Field field : BasicBoltExecutor.class.getDeclaredFields()) {
                if (field.getType() == IBasicBolt.class) {
                    field.setAccessible(true);
                    return field.get(component);
                }
            }
            return component;
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns the kind that it took. */
    int save(int kind) throws Exception {
        boolean mayChange = hasBase && kind == Engine.SNAPSHOT_CHANGES;
        Pieces.Out out = new Pieces.Out();
        hasBase = false;
        int taken = Engine.SNAPSHOT_WHOLE;
        if (mayChange && code instanceof IncrementalSnapshots incremental) {
            incremental.snapshotChanges(new DataOutputStream(out));
            taken = Engine.SNAPSHOT_CHANGES;
        } else {
            code.snapshot(new DataOutputStream(out));
        }
        out.finish();
        hasBase = true;
        return taken;
    }

    void restore(int kind, byte[] piece) throws Exception {
        if (!arriving.add(piece)) {
            return;
        }
        DataInputStream in = new DataInputStream(arriving);
        arriving = new Pieces.In();
        if (kind != Engine.SNAPSHOT_CHANGES) {
            code.restore(in);
        } else if (code instanceof IncrementalSnapshots incremental) {
            incremental.restoreChanges(in);
        } else {
            throw new IllegalArgumentException("its snapshot has changes, but " + code.getClass().getName()
                    + " does not implement " + IncrementalSnapshots.class.getName());
        }
        hasBase = true;
    }
}
