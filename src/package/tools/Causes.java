package bora.tools;

import java.io.NotSerializableException;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.storm.generated.InvalidTopologyException;

/** Says in one line why something was thrown. */
final class Causes {
    private Causes() {}

    static String describe(Throwable thrown) {
        List<Throwable> chain = new ArrayList<>();
        for (Throwable next = thrown; next != null && !chain.contains(next); next = next.getCause()) {
            if (!(next instanceof InvocationTargetException)) {
                chain.add(next);
            }
        }
        Throwable root = chain.get(chain.size() - 1);
        if (root instanceof ClassNotFoundException) {
            return "the class " + root.getMessage()
                    + " is not in the topology's jar: check the name, or add its "
                    + "jar with --jars";
        }
        if (root instanceof NotSerializableException) {
            return "it holds a " + root.getMessage()
                    + ", which is not Serializable: make the field transient, "
                    + "and fill it in open or prepare";
        }
        if (root instanceof UnsupportedClassVersionError) {
            return root.getMessage() + ": set JAVA_HOME to a newer Java";
        }
        Throwable outer = chain.get(0);
        boolean outerAddsNothing = outer.getMessage() == null || outer.getMessage().contains(root.toString());
        String heading = outer == root || outerAddsNothing ? "" : outer + ", caused by ";
        return heading + (root instanceof InvalidTopologyException invalid ? invalid.get_msg() : root)
                + origin(root);
    }

    private static String origin(Throwable thrown) {
        return Stream.of(thrown.getStackTrace())
                .filter(frame -> frame.getModuleName() == null && frame.getLineNumber() > 0)
                .filter(frame -> !frame.getClassName().startsWith("bora."))
                .findFirst()
                .map(frame -> " (at " + frame.getFileName() + ":" + frame.getLineNumber() + ")")
                .orElse("");
    }
}
