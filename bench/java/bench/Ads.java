package bench;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.shade.net.minidev.json.JSONValue;

/** The data and the steps of the Yahoo streaming benchmark's shape, which every runtime shares. */
final class Ads implements Serializable {
    private static final long serialVersionUID = 1L;

    static final long WINDOW_MILLIS = 10_000;
    /** Event time follows the sequence and not the clock, so that every window has a known count. */
    private static final int EVENTS_PER_MILLI = 12;

    record Window(String campaign, long number) {
        @Override
        public String toString() {
            return campaign + " " + number;
        }
    }

    private final String eventsFile;
    private final String tableFile;
    private transient String[] openEvents;
    private transient HashMap<String, String> campaigns;

    /** An event is a JSON object that lacks only its time. A line of the table is an ad and its campaign. */
    Ads(String eventsFile, String tableFile) {
        this.eventsFile = eventsFile;
        this.tableFile = tableFile;
    }

    /** The files are read in the worker, since they are more than a submission may carry. */
    private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
        in.defaultReadObject();
        List<String> events = Files.readAllLines(Path.of(eventsFile));
        events.replaceAll(event -> event.substring(0, event.length() - 1) + ", \"event_time\": \"");
        openEvents = events.toArray(new String[0]);
        campaigns = new HashMap<>();
        for (String line : Files.readAllLines(Path.of(tableFile))) {
            String[] pair = line.split(" ");
            campaigns.put(pair[0], pair[1]);
        }
    }

    String event(long sequence) {
        return openEvents[(int) (sequence % openEvents.length)] + sequence / EVENTS_PER_MILLI + "\"}";
    }

    static Map<?, ?> parse(String event) {
        return (Map<?, ?>) JSONValue.parse(event);
    }

    static boolean isView(String eventType) {
        return eventType.equals("view");
    }

    String campaignOf(String ad) {
        return campaigns.get(ad);
    }

    static Window windowOf(String campaign, long millis) {
        return new Window(campaign, millis / WINDOW_MILLIS);
    }
}
