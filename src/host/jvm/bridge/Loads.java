package bora.bridge;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * Tells each load-aware custom grouping of its targets' loads: every second, from one thread, as Storm does.
 */
final class Loads implements Runnable {
    private final List<Route> routes = new CopyOnWriteArrayList<>();

    /** Any thread may call. Returns true if it has its first routes, and so needs a thread. */
    synchronized boolean watch(Router router) {
        boolean wasEmpty = routes.isEmpty();
        for (Route route : router.routes) {
            if (route.wantsLoads()) {
                routes.add(route);
            }
        }
        return wasEmpty && !routes.isEmpty();
    }

    @Override
    public void run() {
        try {
            while (true) {
                for (Route route : routes) {
                    Owner.set(route.sender);
                    route.refreshLoad();
                }
                TimeUnit.SECONDS.sleep(1);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
