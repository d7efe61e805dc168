package bora.bridge;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import java.util.Queue;

/**
 * A snapshot's bytes as the engine's pieces, so that no array need hold it all. Each is "BJV", the version,
 * 1 if it is the last and else 0, and some of the bytes. Only a lane uses these, during its work.
 */
final class Pieces {
    private static final byte[] MAGIC = {'B', 'J', 'V', 1};
    private static final int HEADER = MAGIC.length + 1;
    private static final int PIECE_BYTES = 64 * 1024;

    private Pieces() {}

    /** Closing it does nothing, since user code may. */
    static final class Out extends OutputStream {
        private final byte[] piece = Arrays.copyOf(MAGIC, PIECE_BYTES);
        private int size = HEADER;

        @Override
        public void write(int value) {
            saveIfFull();
            piece[size++] = (byte) value;
        }

        @Override
        public void write(byte[] bytes, int start, int length) {
            Objects.checkFromIndexSize(start, length, bytes.length);
            for (int done = 0; done < length;) {
                saveIfFull();
                int count = Math.min(length - done, piece.length - size);
                System.arraycopy(bytes, start + done, piece, size, count);
                size += count;
                done += count;
            }
        }

        private void saveIfFull() {
            if (size == piece.length) {
                save();
            }
        }

        private void save() {
            if (!Engine.save(piece, size)) {
                throw new IllegalStateException("a snapshot must be written by the call that asks for it");
            }
            size = HEADER;
        }

        void finish() {
            piece[HEADER - 1] = 1;
            save();
        }
    }

    /** Lets go of each piece once it has been read. */
    static final class In extends InputStream {
        private final Queue<byte[]> later = new ArrayDeque<>();
        private byte[] piece = {};
        private int place;
        private long left;

        /** Returns whether it was the last. */
        boolean add(byte[] next) {
            if (next.length < HEADER || !Arrays.equals(next, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
                throw new IllegalArgumentException(
                        "its snapshot is not a Java component's, or is of a later release: start without it");
            }
            later.add(next);
            left += next.length - HEADER;
            return next[HEADER - 1] != 0;
        }

        private boolean hasMore() {
            while (place == piece.length && !later.isEmpty()) {
                piece = later.remove();
                place = HEADER;
            }
            return left > 0;
        }

        @Override
        public int read() {
            if (!hasMore()) {
                return -1;
            }
            left--;
            return piece[place++] & 0xFF;
        }

        @Override
        public int read(byte[] bytes, int start, int length) {
            Objects.checkFromIndexSize(start, length, bytes.length);
            if (!hasMore()) {
                return length == 0 ? 0 : -1;
            }
            int count = Math.min(length, piece.length - place);
            System.arraycopy(piece, place, bytes, start, count);
            place += count;
            left -= count;
            return count;
        }

        @Override
        public int available() {
            return (int) Math.min(left, Integer.MAX_VALUE);
        }
    }
}
