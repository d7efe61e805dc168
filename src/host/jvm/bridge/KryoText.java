package bora.bridge;

import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.StandardCharsets;

/**
 * Kryo's buffers, but they move a long ASCII string in bulk where Kryo goes a character at a time. The bytes
 * are Kryo's own, so neither serializers nor the other end can tell.
 *
 * <p>Such a string starts with its length plus one: 6 bits in a byte that has both marks, then 7 in each.
 */
final class KryoText {
    /** Some releases of Kryo write a shorter one in another form. */
    private static final int LONG_STRING = 64;
    private static final int FIRST_MARKS = 0xC0;
    private static final int FIRST_BITS = 6;
    private static final int MORE = 0x80;
    private static final int LATER_BITS = 7;

    private KryoText() {}

    /** It grows without limit. */
    static final class Out extends Output {
        private static final int UNLIMITED = -1;
        private static final int CHUNK = 2048;

        private final CharsetEncoder ascii = StandardCharsets.US_ASCII.newEncoder();
        private CharBuffer chunk; // made at the first long string

        Out(int firstBytes) {
            super(firstBytes, UNLIMITED);
        }

        @Override
        public void writeString(String text) {
            int start = position;
            if (text == null || text.length() < LONG_STRING || outputStream != null || !writeIfAscii(text)) {
                position = start;
                super.writeString(text);
            }
        }

        private boolean writeIfAscii(String text) {
            int length = text.length();
            writeByte(FIRST_MARKS | length + 1);
            for (int rest = length + 1 >>> FIRST_BITS; rest != 0; rest >>>= LATER_BITS) {
                writeByte(rest >= MORE ? MORE | rest : rest);
            }
            require(length);
            if (chunk == null) {
                chunk = CharBuffer.allocate(CHUNK);
            }
            ByteBuffer bytes = ByteBuffer.wrap(buffer, position, length);
            for (int done = 0; done < length; done += chunk.limit()) {
                chunk.clear().limit(Math.min(CHUNK, length - done));
                text.getChars(done, done + chunk.limit(), chunk.array(), 0);
                if (ascii.reset().encode(chunk, bytes, true).isError()) {
                    return false;
                }
            }
            position += length;
            return true;
        }
    }

    static final class In extends Input {
        private static final long HIGH_BITS = 0x8080808080808080L;
        /** A length with more bits than this is left to Kryo. */
        private static final int MOST_BITS = FIRST_BITS + 3 * LATER_BITS;

        @Override
        public String readString() {
            boolean isLong = position < limit && (buffer[position] & FIRST_MARKS) == FIRST_MARKS;
            String text = isLong ? readIfAscii() : null;
            return text != null ? text : super.readString();
        }

        /** Reads nothing if it returns null. */
        private String readIfAscii() {
            int at = position;
            int count = buffer[at++] & 0xFF & ~FIRST_MARKS;
            boolean hasMore = true;
            for (int bits = FIRST_BITS; hasMore && bits < MOST_BITS && at < limit; bits += LATER_BITS) {
                hasMore = buffer[at] < 0;
                count |= (buffer[at++] & MORE - 1) << bits;
            }
            int length = count - 1;
            if (hasMore || length < LONG_STRING || length > limit - at || !isAscii(at, at + length)) {
                return null;
            }
            position = at + length;
            return new String(buffer, at, length, StandardCharsets.ISO_8859_1);
        }

        /** For at least one word's bytes. */
        private boolean isAscii(int start, int end) {
            ByteBuffer words = ByteBuffer.wrap(buffer);
            long seen = words.getLong(end - Long.BYTES);
            for (int at = start; at < end - Long.BYTES; at += Long.BYTES) {
                seen |= words.getLong(at);
            }
            return (seen & HIGH_BITS) == 0;
        }
    }
}
