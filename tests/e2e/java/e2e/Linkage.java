package e2e;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Usage: Linkage JAR... Prints "CLASS: WHAT" for each class, method and field that a class of these jars
 * needs and the class path lacks. Java itself would find out only on reaching the line.
 */
public final class Linkage {
    private static final int TEXT = 1;
    private static final int LONG = 5;
    private static final int DOUBLE = 6;
    private static final int CLASS = 7;
    private static final int FIELD = 9;
    private static final int INTERFACE_METHOD = 11;
    /** By tag, of a constant that is not text. */
    private static final int[] SIZES = {0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    private record Constant(int tag, String text, int first, int second) {}

    private final String name;
    private final Constant[] pool;

    private Linkage(String name, byte[] classFile) throws IOException {
        this.name = name;
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(classFile));
        in.readLong(); // the magic number and the version
        pool = new Constant[in.readUnsignedShort()];
        for (int i = 1; i < pool.length; i++) {
            int tag = in.readByte();
            int size = SIZES[tag];
            pool[i] = new Constant(tag, tag == TEXT ? in.readUTF() : null,
                    size >= 2 ? in.readUnsignedShort() : 0, size >= 4 ? in.readUnsignedShort() : 0);
            in.skipBytes(size >= 4 ? size - 4 : size % 2);
            i += tag == LONG || tag == DOUBLE ? 1 : 0;
        }
    }

    public static void main(String[] args) throws IOException {
        for (String path : args) {
            try (ZipFile jar = new ZipFile(path)) {
                for (ZipEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().endsWith(".class")) {
                        String name = entry.getName().replace(".class", "");
                        new Linkage(name, jar.getInputStream(entry).readAllBytes()).check();
                    }
                }
            }
        }
    }

    private interface Step {
        void run() throws ClassNotFoundException;
    }

    private void attempt(Step step) {
        try {
            step.run();
        } catch (ClassNotFoundException | LinkageError e) {
            lacks(e.toString().lines().findFirst().orElseThrow());
        }
    }

    private void lacks(String what) {
        System.out.println(name + ": " + what);
    }

    private void check() {
        attempt(this::checkAbstractMethods);
        for (Constant constant : pool) {
            if (constant != null && constant.tag == CLASS) {
                attempt(() -> load(pool[constant.first].text));
            } else if (constant != null && constant.tag >= FIELD && constant.tag <= INTERFACE_METHOD) {
                attempt(() -> checkMember(constant));
            }
        }
    }

    private void checkAbstractMethods() throws ClassNotFoundException {
        Class<?> type = load(name);
        for (Method method : type.getMethods()) {
            if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(type.getModifiers())) {
                lacks("a body for " + method);
            }
        }
    }

    private void checkMember(Constant reference) throws ClassNotFoundException {
        String owner = pool[pool[reference.first].first].text;
        Constant member = pool[reference.second];
        String wanted = pool[member.first].text + pool[member.second].text;
        // Java's own are javac's to check, and so are a jar's references to its nested classes.
        boolean isKnown = owner.startsWith("java") || owner.startsWith("[") || owner.startsWith(name + "$");
        if (!isKnown && !has(load(owner), wanted)) {
            lacks(owner + "." + wanted);
        }
    }

    private static boolean has(Class<?> type, String wanted) {
        List<Member> members = new ArrayList<>(List.of(type.getDeclaredMethods()));
        members.addAll(List.of(type.getDeclaredFields()));
        members.addAll(List.of(type.getDeclaredConstructors()));
        if (members.stream().anyMatch(member -> isReachable(member) && signature(member).equals(wanted))) {
            return true;
        }
        List<Class<?>> parents = new ArrayList<>(List.of(type.getInterfaces()));
        if (type != Object.class) {
            parents.add(type.isInterface() ? Object.class : type.getSuperclass());
        }
        return !wanted.startsWith("<init>") && parents.stream().anyMatch(parent -> has(parent, wanted));
    }

    private static boolean isReachable(Member member) {
        return member.getDeclaringClass().getName().startsWith("bora.")
                || (member.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0;
    }

    private static String signature(Member member) {
        if (member instanceof Method method) {
            return method.getName() + descriptor(method.getReturnType(), method.getParameterTypes());
        }
        return member instanceof Constructor<?> constructor
                ? "<init>" + descriptor(void.class, constructor.getParameterTypes())
                : member.getName() + ((Field) member).getType().descriptorString();
    }

    private static String descriptor(Class<?> result, Class<?>[] parameters) {
        return MethodType.methodType(result, parameters).descriptorString();
    }

    private static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name.replace('/', '.'), false, Linkage.class.getClassLoader());
    }
}
