package e2e.kit;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;

/** How a topology and its test talk: records go out as JSON lines, and flags are files beside them. */
public final class Journal {
    private final File directory;
    private final Map<String, Object> author = new HashMap<>();

    public Journal(Map<String, Object> conf) {
        directory = new File((String) conf.get("e2e.directory"));
        author.put("pid", ProcessHandle.current().pid());
    }

    public Journal(Map<String, Object> conf, TopologyContext context) {
        this(conf);
        author.put("component", context.getThisComponentId());
        author.put("task", context.getThisTaskId());
    }

    /** One append for each record, so that threads and processes can share the file. */
    public void write(String kind, Object... keysAndValues) {
        Map<String, Object> entry = new HashMap<>(author);
        entry.put("kind", kind);
        for (int i = 0; i < keysAndValues.length; i += 2) {
            entry.put((String) keysAndValues[i], keysAndValues[i + 1]);
        }
        try (OutputStream file = new FileOutputStream(new File(directory, "journal.jsonl"), true)) {
            file.write((Json.of(entry) + "\n").getBytes(StandardCharsets.US_ASCII));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public boolean isRaised(String flag) {
        return new File(directory, flag).exists();
    }

    /** Returns whether it was raised. */
    public boolean lower(String flag) {
        return new File(directory, flag).delete();
    }

    public void await(String flag) {
        while (!isRaised(flag)) {
            Utils.sleep(20);
        }
    }
}
