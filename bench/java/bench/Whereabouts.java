package bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.storm.task.TopologyContext;

/** Which process runs each component, as files beside the report. */
final class Whereabouts {
    private Whereabouts() {}

    static void announce(Map<String, Object> conf, TopologyContext context) {
        try {
            Files.writeString(
                    file(conf, context.getThisComponentId()), Long.toString(ProcessHandle.current().pid()));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static long pidOf(Map<String, Object> conf, String component) {
        try {
            return Long.parseLong(Files.readString(file(conf, component)));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Path file(Map<String, Object> conf, String component) {
        return Path.of(conf.get(Meter.REPORT_PATH) + "." + component);
    }
}
