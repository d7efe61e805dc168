package bora.api;

import java.io.DataInputStream;
import java.io.DataOutputStream;

/**
 * A spout or bolt whose state Bora keeps through failures. Its {@code bora.recovery.state} must be {@code
 * snapshot}. Both methods are called as {@code execute} or {@code nextTuple} is, and never during those.
 */
public interface Snapshots {
    /**
     * Writes all that it remembers. For a spout that is its position after all that it has emitted, acked or
     * not. An exception fails this checkpoint, and the task goes on.
     */
    void snapshot(DataOutputStream out) throws Exception;

    /**
     * Reads what {@link #snapshot} wrote, into a new instance: after {@code prepare} or {@code open}, and
     * before any tuple. It is not called if there is no snapshot yet. An exception ends the worker.
     */
    void restore(DataInputStream in) throws Exception;
}
