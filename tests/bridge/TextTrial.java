package bora.bridge;

import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.util.Arrays;
import java.util.Objects;

/** Prints each string that KryoText writes or reads otherwise than Kryo does, and how many it tried. */
public final class TextTrial {
    /** Around each change of form, of the length's size, and of chunk. */
    private static final int[] LENGTHS = {1, 2, 32, 33, 62, 63, 64, 65, 71, 2047, 2048, 2049, 8190, 8191,
            8192, (1 << 20) - 2, (1 << 20) - 1};
    private static final char[] ODD_ONES = {'a', 0, 0x7F, 0x80, 0xFF, 0x141, 0xD800, 0xDC00, 0xFFFD};

    private static int tried;

    private TextTrial() {}

    public static void main(String[] args) {
        compare(null);
        compare("");
        for (int length : LENGTHS) {
            StringBuilder plain = new StringBuilder("0123456789z".repeat(length / 11 + 1));
            for (char odd : length < 1 << 16 ? ODD_ONES : new char[] {'a'}) {
                for (int place : new int[] {0, length / 2, length - 1}) {
                    char usual = plain.charAt(place);
                    plain.setCharAt(place, odd);
                    compare(plain.substring(0, length));
                    plain.setCharAt(place, usual);
                }
            }
        }
        System.out.println("tried " + tried);
    }

    private static void compare(String text) {
        tried++;
        byte[] bytes = write(new Output(16, -1), text);
        if (!Arrays.equals(write(new KryoText.Out(16), text), bytes)) {
            System.out.println("string " + tried + " is written differently");
        }
        for (int end : new int[] {bytes.length, bytes.length - 2, 2, 1}) {
            if (!Objects.equals(read(new KryoText.In(), bytes, end), read(new Input(), bytes, end))) {
                System.out.println("string " + tried + " is read differently from " + end + " bytes");
            }
        }
    }

    private static byte[] write(Output out, String text) {
        out.writeByte(1);
        out.writeString(text);
        out.writeByte(2);
        return out.toBytes();
    }

    private static String read(Input in, byte[] bytes, int end) {
        in.setBuffer(bytes, 0, end);
        try {
            return in.readByte() + in.readString() + in.readByte();
        } catch (KryoException cutShort) {
            return null;
        }
    }
}
