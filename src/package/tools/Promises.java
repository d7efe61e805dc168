package bora.tools;

import bora.bridge.ExposedState;
import bora.bridge.ShellCommands;
import bora.bridge.UserCode;
import java.util.TreeSet;

/** Checks that the Java components of the request's "places" expose their state. */
final class Promises {
    private Promises() {}

    static void check(Json request, Reply reply) {
        UserCode code = new UserCode(request.topology());
        Json places = request.object("places");
        for (String id : new TreeSet<>(places.map().keySet())) {
            Object component = loadUnlessShell(code, id);
            String fault = component != null ? ExposedState.findFault(component) : null;
            if (fault != null) {
                reply.error(places.text(id), "'" + id + "': " + fault);
            }
        }
    }

    /** Null too for one that cannot be loaded here, which its worker may have the classes for. */
    private static Object loadUnlessShell(UserCode code, String id) {
        try {
            Object component = code.newComponent(id);
            return ShellCommands.find(component) == null ? component : null;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
            return null;
        }
    }
}
