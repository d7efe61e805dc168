package bora.bridge;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;

/** Takes an outbox's lock through the grant and the revocation of its bias, and prints what it sees. */
public final class LockTrial {
    private static final int STREAK = OutboxLock.STREAK_FOR_BIAS + 1;
    private static final int THREADS = 3;
    private static final int VISITS = 20;

    private final AtomicInteger barriers = new AtomicInteger();
    private final OutboxLock lock = new OutboxLock(this::barrier);
    /** Only the lock guards it. */
    private long count;

    private LockTrial() {}

    public static void main(String[] args) throws InterruptedException {
        System.out.println("barriers after a short streak: " + new LockTrial().visitAfter(STREAK - 1));
        System.out.println("barriers after a long streak: " + new LockTrial().visitAfter(STREAK));
        System.out.println("a visitor waits for the favoured thread: " + new LockTrial().visitorWaits());
        System.out.println("updates lost: " + new LockTrial().race());
    }

    /** It stops every thread at a safepoint, which orders their stores as the kernel's barrier does. */
    private void barrier() {
        Thread.getAllStackTraces();
        barriers.incrementAndGet();
    }

    private void add(int times) {
        for (int i = 0; i < times; i++) {
            lock.lock();
            count++;
            lock.unlock();
        }
    }

    private static Thread start(Runnable work) {
        Thread thread = new Thread(work);
        thread.start();
        return thread;
    }

    private int visitAfter(int streak) throws InterruptedException {
        add(streak);
        start(() -> add(2)).join();
        add(2);
        return barriers.get();
    }

    private boolean visitorWaits() throws InterruptedException {
        add(STREAK);
        lock.lock();
        boolean wasTaken = CompletableFuture.supplyAsync(lock::tryLock).join();
        Thread visitor = start(() -> add(1));
        while (visitor.isAlive() && visitor.getState() != Thread.State.TIMED_WAITING) {
            Thread.yield();
        }
        boolean waited = !wasTaken && count == STREAK;
        lock.unlock();
        visitor.join();
        return waited && count == STREAK + 1;
    }

    /** Each thread earns the bias, loses it, and also comes as the flusher does. */
    private long race() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            threads.add(start(() -> {
                for (int visit = 0; visit < VISITS; visit++) {
                    add(4 * STREAK);
                    while (!lock.tryLock()) {
                        Thread.yield();
                    }
                    count++;
                    lock.unlock();
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return THREADS * VISITS * (4L * STREAK + 1) - count;
    }
}
