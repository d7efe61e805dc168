package bench;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The threads that have executed a tuple: when each first did, and when it ended. */
final class Lives {
    private static final Map<Thread, List<Long>> SPANS = new ConcurrentHashMap<>();

    private Lives() {}

    static void noteExecute() {
        Thread thread = Thread.currentThread();
        if (!SPANS.containsKey(thread)) {
            long first = System.nanoTime();
            SPANS.put(thread, List.of(first, Long.MAX_VALUE));
            Thread watcher = new Thread(() -> awaitEnd(thread, first));
            watcher.setDaemon(true);
            watcher.start();
        }
    }

    static List<List<Long>> spans() {
        return List.copyOf(SPANS.values());
    }

    private static void awaitEnd(Thread thread, long first) {
        try {
            thread.join();
            SPANS.put(thread, List.of(first, System.nanoTime()));
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }
}
