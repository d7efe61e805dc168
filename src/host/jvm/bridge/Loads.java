package bora.bridge;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Tells each load-aware custom grouping of its targets' loads: every second, from one thread, as Storm does.
 */
final class Loads implements Runnable {
    private final List<Route> routes = new ArrayList<>();

    /** Before it runs. */
    void watch(Router router) {
        for (Route route : router.routes) {
            if (route.wantsLoads()) {
                routes.add(route);
            }
        }
    }

    boolean isEmpty() {
        return routes.isEmpty();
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
