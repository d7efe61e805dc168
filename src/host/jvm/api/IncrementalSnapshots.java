package bora.api;

import java.io.DataInputStream;
import java.io.DataOutputStream;

/** For a large state, of which little changes between two checkpoints. */
public interface IncrementalSnapshots extends Snapshots {
    /** Writes what has changed since the last call of any of the four methods. */
    void snapshotChanges(DataOutputStream out) throws Exception;

    /** Follows {@link #restore}, once for each later {@link #snapshotChanges} and in their order. */
    void restoreChanges(DataInputStream in) throws Exception;
}
