package e2e;

import e2e.kit.Journal;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.utils.Utils;

/** Usage: DumpSettings DIRECTORY. Records Storm's defaults, and the key that each of its constants names. */
public final class DumpSettings {
    private DumpSettings() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        Map<String, Object> constants = new HashMap<>();
        for (Field field : Class.forName("org.apache.storm.DaemonConfig").getFields()) {
            constants.put(field.getName(), field.get(null));
        }
        for (Field field : org.apache.storm.Config.class.getFields()) {
            constants.put(field.getName(), field.get(null));
        }
        new Journal(Map.of("e2e.directory", args[0]))
                .write("settings", "defaults", Utils.readDefaultConfig(), "constants", constants);
    }
}
