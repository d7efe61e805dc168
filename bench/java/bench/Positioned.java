package bench;

import bora.api.Snapshots;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/** The chain's spout, with its position exposed. */
final class Positioned extends Chain.Numbers implements Snapshots {
    private static final long serialVersionUID = 1L;

    Positioned() {
        super(true);
    }

    @Override
    public void snapshot(DataOutputStream out) throws IOException {
        out.writeLong(next);
    }

    @Override
    public void restore(DataInputStream in) throws IOException {
        next = in.readLong();
    }
}
