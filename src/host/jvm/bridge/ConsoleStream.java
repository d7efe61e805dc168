package bora.bridge;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** Stands behind System.out or System.err, and logs each line. Tasks' lines do not mix. */
final class ConsoleStream extends OutputStream {
    private static final int LONGEST_LINE = 16384;

    private final int level;
    private final byte[] label;
    /** By task, the line so far. */
    private final Map<Integer, ByteArrayOutputStream> lines = new HashMap<>();

    ConsoleStream(int level, String label) {
        this.level = level;
        this.label = label.getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int count) {
        int task = Owner.current();
        ByteArrayOutputStream line = lines.computeIfAbsent(task, key -> new ByteArrayOutputStream());
        for (int i = offset; i < offset + count; i++) {
            boolean startsCharacter = (bytes[i] & 0xc0) != 0x80;
            if (bytes[i] == '\n' || line.size() >= LONGEST_LINE + (startsCharacter ? 0 : 3)) {
                endLine(task, line);
            }
            if (bytes[i] != '\n') {
                if (line.size() == 0) {
                    line.writeBytes(label);
                }
                line.write(bytes[i]);
            }
        }
    }

    synchronized void endLines() {
        lines.forEach(this::endLine);
    }

    private void endLine(int task, ByteArrayOutputStream line) {
        if (line.size() > 0) {
            Engine.log(task, level, line.toByteArray(), false);
            line.reset();
        }
    }
}
