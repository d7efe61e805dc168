package bora.bridge;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.io.ObjectStreamField;
import java.io.PushbackInputStream;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.utils.VersionInfo;

/**
 * Reads the components, groupings and hooks that a client has serialized, whichever release of Storm it had.
 *
 * <p>They hold objects of Storm's own classes, most of which declare no serialVersionUID. So Java refuses
 * them after a new method, or even a new compiler, and 2.1 renamed most of their fields. Such a class is read
 * all the same if the stream has a value for each of its fields. The user's own classes get no such leniency.
 */
final class StoredObjects extends ObjectInputStream {
    private static final String STORM_PACKAGE = "org.apache.storm.";
    /** The other fields of 2.0 only lost their underscore. */
    private static final Map<String, String> RENAMED = Map.of("_n", "number", "_1", "value1", "_2", "value2");
    private static final int LONGEST_DESCRIPTOR = 16384;

    private final PushbackInputStream source;

    private StoredObjects(PushbackInputStream source) throws IOException {
        super(source);
        this.source = source;
    }

    static <T> T read(byte[] bytes, Class<T> type) throws ClassNotFoundException {
        PushbackInputStream source =
                new PushbackInputStream(new ByteArrayInputStream(bytes), LONGEST_DESCRIPTOR);
        try (StoredObjects in = new StoredObjects(source)) {
            return type.cast(in.readObject());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Java offers no way to make or change a descriptor, so its bytes are edited before Java reads them. */
    @Override
    protected ObjectStreamClass readClassDescriptor() throws IOException, ClassNotFoundException {
        DataInputStream in = new DataInputStream(source);
        ByteArrayOutputStream edited = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(edited);
        String name = in.readUTF();
        out.writeUTF(name);
        ObjectStreamClass local = name.startsWith(STORM_PACKAGE) ? findLocal(name) : null;
        if (local != null) {
            boolean differs = in.readLong() != local.getSerialVersionUID();
            out.writeLong(local.getSerialVersionUID());
            out.writeByte(in.readByte()); // flags
            Set<String> fields = copyFields(in, out, local);
            if (differs) {
                requireAll(local, fields);
            }
        }
        source.unread(edited.toByteArray());
        return super.readClassDescriptor();
    }

    /** Null for a missing class, which Java goes on to report. */
    private static ObjectStreamClass findLocal(String name) {
        try {
            return ObjectStreamClass.lookup(Class.forName(name, false, StoredObjects.class.getClassLoader()));
        } catch (ClassNotFoundException e) {
            return null;
        }
    }

    /** Under their local names, which it returns. The grammar is that of the serialization specification. */
    private static Set<String> copyFields(DataInputStream in, DataOutputStream out, ObjectStreamClass local)
            throws IOException {
        Set<String> names = new HashSet<>();
        int count = in.readShort();
        out.writeShort(count);
        for (int i = 0; i < count; i++) {
            byte type = in.readByte();
            String name = localName(in.readUTF(), local);
            names.add(name);
            out.writeByte(type);
            out.writeUTF(name);
            if (type == 'L' || type == '[') {
                copyTypeName(in, out);
            }
        }
        return names;
    }

    private static void copyTypeName(DataInputStream in, DataOutputStream out) throws IOException {
        byte form = in.readByte();
        out.writeByte(form);
        if (form == TC_REFERENCE) {
            out.writeInt(in.readInt());
        } else {
            out.writeUTF(in.readUTF());
        }
    }

    private static String localName(String stored, ObjectStreamClass local) {
        if (stored.startsWith("_") && local.getField(stored) == null) {
            for (String name : List.of(stored.substring(1), RENAMED.getOrDefault(stored, stored))) {
                if (local.getField(name) != null) {
                    return name;
                }
            }
        }
        return stored;
    }

    private static void requireAll(ObjectStreamClass local, Set<String> stored) throws InvalidClassException {
        for (ObjectStreamField field : local.getFields()) {
            if (!stored.contains(field.getName())) {
                throw new InvalidClassException(local.getName(),
                        "it has a field, " + field.getName()
                                + ", that the submitting client's lacked. Submit "
                                + "the jar with `bora submit`, or with Storm " + VersionInfo.getVersion());
            }
        }
    }
}
