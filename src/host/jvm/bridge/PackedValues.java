package bora.bridge;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Java values to and from the packed form of value.h, with the classes that Storm's multilang gives them. */
final class PackedValues {
    private static final byte NULL = 0;
    private static final byte FALSE = 1;
    private static final byte TRUE = 2;
    private static final byte INT = 3;
    private static final byte FLOAT = 4;
    private static final byte LONG = 5;
    private static final byte DOUBLE = 6;
    private static final byte TEXT = 7;
    private static final byte BYTES = 8;
    private static final byte BIG_INTEGER = 9;
    private static final byte DECIMAL = 10;
    private static final byte LIST = 11;
    private static final byte MAP = 12;
    private static final int MAX_DEPTH = 400;
    private static final Set<Class<?>> FAITHFUL = Set.of(String.class, Long.class, Integer.class,
            Double.class, Float.class, Boolean.class, byte[].class, BigInteger.class, BigDecimal.class);

    private PackedValues() {}

    static byte[] toBytes(Object value) {
        Writer writer = new Writer();
        writer.write(value);
        return Arrays.copyOf(writer.bytes(), writer.size());
    }

    /** For people to read: an object with no JSON of its own is its toString, and nothing throws. */
    static byte[] toShow(List<Object> values) {
        Writer writer = new Writer();
        writer.forPeople = true;
        try {
            writer.write(values);
        } catch (RuntimeException e) {
            return toBytes(List.of("cannot be shown: " + e));
        }
        return Arrays.copyOf(writer.bytes(), writer.size());
    }

    /** Describes a part of the value that an exact Reader would not give back as it is; or null. */
    static String findMisfit(Object value) {
        if (value instanceof Map<?, ?> map && !map.keySet().stream().allMatch(String.class::isInstance)) {
            return "a key of a Map that is not a String";
        }
        Collection<?> items = value instanceof List<?> list ? list : value instanceof Map < ?,
                      ? > pairs ? pairs.values() : null;
        if (items == null) {
            return value == null || FAITHFUL.contains(value.getClass())
                    ? null
                    : "a value of class " + value.getClass().getTypeName();
        }
        for (Object item : items) {
            String misfit = findMisfit(item);
            if (misfit != null) {
                return misfit;
            }
        }
        return null;
    }

    static final class Writer {
        /** The type, and the most that any value has before its content. */
        private static final int HEADER_BYTES = 9;

        private ByteBuffer out = allocate(0);
        private boolean forPeople;

        private static ByteBuffer allocate(int capacity) {
            return ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
        }

        byte[] bytes() {
            return out.array();
        }

        int size() {
            return out.position();
        }

        void clear() {
            if (out.capacity() > Engine.KEPT_BYTES) {
                out = allocate(0);
            }
            out.clear();
        }

        void append(byte[] bytes, int size) {
            reserve(size).put(bytes, 0, size);
        }

        void appendMark(double mark) {
            reserve(Marker.BYTES).putDouble(mark);
        }

        private ByteBuffer reserve(int bytes) {
            if (out.remaining() < bytes) {
                out = allocate(Math.max(Math.addExact(size(), bytes), out.capacity() * 2)).put(out.flip());
            }
            return out;
        }

        void write(Object value) {
            write(value, 0);
        }

        private void write(Object value, int depth) {
            reserve(HEADER_BYTES);
            if (value instanceof String text) {
                writeText(TEXT, text);
            } else if (value instanceof Long number) {
                out.put(LONG).putLong(number);
            } else if (value instanceof Integer || value instanceof Short || value instanceof Byte) {
                out.put(INT).putInt(((Number) value).intValue());
            } else if (value instanceof Double number) {
                out.put(DOUBLE).putDouble(number);
            } else if (value instanceof Float number) {
                out.put(FLOAT).putFloat(number);
            } else if (value instanceof Boolean flag) {
                out.put(flag ? TRUE : FALSE);
            } else if (value == null) {
                out.put(NULL);
            } else if (depth == MAX_DEPTH) {
                throw new IllegalArgumentException(
                        "a value for a multilang component contains itself, or is nested "
                        + "more than " + MAX_DEPTH + " deep");
            } else {
                writeRare(value, depth + 1);
            }
        }

        private void writeRare(Object value, int depth) {
            if (value instanceof List<?> list) {
                int start = begin(LIST);
                int count = 0;
                for (Object item : list) {
                    write(item, depth);
                    count++;
                }
                end(start, count);
            } else if (value instanceof Map<?, ?> map) {
                int start = begin(MAP);
                int count = 0;
                for (Map.Entry<?, ?> pair : map.entrySet()) {
                    write(String.valueOf(pair.getKey()), depth);
                    write(pair.getValue(), depth);
                    count++;
                }
                end(start, count);
            } else if (value instanceof byte[] bytes) {
                reserve(HEADER_BYTES + bytes.length).put(BYTES).putInt(bytes.length).put(bytes);
            } else if (value instanceof BigInteger || value instanceof BigDecimal) {
                writeText(value instanceof BigInteger ? BIG_INTEGER : DECIMAL, value.toString());
            } else if (value instanceof CharSequence || value instanceof Character) {
                writeText(TEXT, value.toString());
            } else if (value.getClass().isArray()) {
                int start = begin(LIST);
                for (int i = 0; i < Array.getLength(value); i++) {
                    write(Array.get(value, i), depth);
                }
                end(start, Array.getLength(value));
            } else if (forPeople) {
                writeText(TEXT, value.toString());
            } else {
                // Sets, enums, dates and beans become whatever JSON Storm makes of them.
                Object json = StormJson.parse(StormJson.write(value));
                write(json != null ? json : value.toString(), depth);
            }
        }

        private int begin(byte type) {
            return out.put(type).putLong(0).position() - Long.BYTES;
        }

        private void end(int start, int count) {
            out.putInt(start, size() - start - Integer.BYTES).putInt(start + Integer.BYTES, count);
        }

        /** UTF-8, except that a lone surrogate is kept, where Java's own encoder writes a question mark. */
        private void writeText(byte type, String text) {
            reserve(Math.addExact(HEADER_BYTES, Math.multiplyExact(text.length(), 3))).put(type);
            byte[] bytes = out.array();
            int start = size() + Integer.BYTES;
            int at = start;
            for (int i = 0; i < text.length(); i++) {
                int point = text.charAt(i);
                if (point < 0x80) {
                    bytes[at++] = (byte) point;
                    continue;
                }
                point = text.codePointAt(i);
                i += Character.charCount(point) - 1;
                int trailing = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : 1;
                bytes[at++] = (byte) (0xFF80 >> trailing | point >> 6 * trailing);
                while (trailing-- > 0) {
                    bytes[at++] = (byte) (0x80 | point >> 6 * trailing & 0x3F);
                }
            }
            out.putInt(at - start).position(at);
        }
    }

    /** Reads tuples that stand one after another. */
    static final class Reader {
        private final ByteBuffer in;
        private final boolean isExact;

        /** {@code isExact} is for what Java has packed, whose classes owe nothing to multilang. */
        Reader(byte[] bytes, boolean isExact) {
            this.isExact = isExact;
            in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        }

        List<Object> nextTuple() {
            in.get();
            return readList();
        }

        private Object read() {
            byte type = in.get();
            return switch (type) {
                case NULL -> null;
                case FALSE -> Boolean.FALSE;
                case TRUE -> Boolean.TRUE;
                case INT -> isExact ? (Number) Integer.valueOf(in.getInt()) : StormJson.number(in.getInt());
                case FLOAT -> Float.valueOf(in.getFloat());
                case LONG -> Long.valueOf(in.getLong());
                case DOUBLE -> Double.valueOf(in.getDouble());
                case TEXT -> readText();
                case BYTES -> readBytes();
                case BIG_INTEGER -> new BigInteger(readText());
                case DECIMAL -> readDecimal();
                case LIST -> readList();
                case MAP -> readMap();
                default -> throw new AssertionError("a packed value has type " + type);
            };
        }

        private Number readDecimal() {
            BigDecimal number = new BigDecimal(readText());
            return isExact ? number : StormJson.number(number);
        }

        private int readCount() {
            in.getInt();
            return in.getInt();
        }

        private List<Object> readList() {
            int count = readCount();
            List<Object> list = isExact ? new ArrayList<>(count) : StormJson.newList(count);
            for (int i = 0; i < count; i++) {
                list.add(read());
            }
            return list;
        }

        private Map<String, Object> readMap() {
            Map<String, Object> map = isExact ? new HashMap<>() : StormJson.newMap();
            for (int left = readCount(); left > 0; left--) {
                map.put((String) read(), read());
            }
            return map;
        }

        private byte[] readBytes() {
            byte[] bytes = new byte[in.getInt()];
            in.get(bytes);
            return bytes;
        }

        private String readText() {
            int size = in.getInt();
            int start = in.position();
            in.position(start + size);
            String text = new String(in.array(), start, size, StandardCharsets.UTF_8);
            // Java's decoder replaces a lone surrogate.
            return text.indexOf('\uFFFD') < 0 ? text : decodeWithSurrogates(in.array(), start, start + size);
        }

        private static String decodeWithSurrogates(byte[] bytes, int start, int end) {
            StringBuilder text = new StringBuilder();
            for (int at = start; at < end;) {
                int point = bytes[at++] & 0xFF;
                if (point >= 0x80) {
                    int trailing = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : 1;
                    point &= 0x3F >> trailing;
                    while (trailing-- > 0) {
                        point = point << 6 | bytes[at++] & 0x3F;
                    }
                }
                text.appendCodePoint(point);
            }
            return text.toString();
        }
    }
}
