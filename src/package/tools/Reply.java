package bora.tools;

import bora.bridge.StormJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The answer to `bora`. Each change is saved at once, since users' code may end the JVM. Any thread may
 * call.
 */
final class Reply {
    private final Path file;
    private final Map<String, Object> members = new HashMap<>();
    private final List<Object> problems = new ArrayList<>();

    Reply(Path file) {
        this.file = file;
        put("problems", problems);
    }

    synchronized void put(String key, Object value) {
        members.put(key, value);
        try {
            Files.write(file, StormJson.write(members).getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    synchronized void problem(boolean isError, String place, String message) {
        problems.add(Map.of("isError", isError, "place", place, "message", message));
        put("problems", problems);
    }

    void error(String place, String message) {
        problem(true, place, message);
    }

    /** Ends the JVM and what it started, whatever threads and shutdown hooks users' code has left. */
    synchronized void end() {
        System.out.flush();
        ProcessHandle.current().descendants().forEach(ProcessHandle::destroy);
        Runtime.getRuntime().halt(0);
    }
}
