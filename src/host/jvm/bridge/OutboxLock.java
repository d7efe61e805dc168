package bora.bridge;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import jdk.internal.vm.annotation.Contended;

/**
 * A lock for the case that nobody else wants it. Waiters poll, so a release is a plain store that wakes
 * nobody. It is not reentrant.
 *
 * <p>An atomic instruction waits for all the thread's earlier stores, and those that fill new objects miss
 * the cache. So a thread that takes the lock many times running gets a latch of its own, which it takes with
 * a plain store and load, as in biased_lock.h. Whoever comes next pays instead: it revokes that latch, and
 * has the kernel order the owner's store and load.
 */
@Contended
final class OutboxLock {
    /** So many atomic instructions cost more than the one revocation that they risk. */
    static final int STREAK_FOR_BIAS = 2048;

    private static final int SPINS = 100;
    private static final int YIELDS = 4;
    private static final long NAP_NANOS = 20_000;
    private static final VarHandle HELD;

    static {
        try {
            HELD = MethodHandles.lookup().findVarHandle(Latch.class, "held", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    /** One that has been revoked is never used again, since its owner may have yet to find that out. */
    @Contended
    private static final class Latch {
        /** Null for the common one. */
        final Thread owner;
        volatile int held;
        volatile boolean isRevoked;

        Latch(Thread owner) {
            this.owner = owner;
        }
    }

    /** Runs a memory barrier on every thread. Null where the kernel cannot, and then nobody is favoured. */
    private final Runnable barrier;
    private final Latch common = new Latch(null);
    /** The latch that guards the outbox. Only a holder of both the lock and the common latch changes it. */
    private volatile Latch current = common;
    /** These two are guarded by the common latch. */
    private Thread latest;
    private int streak;

    OutboxLock(Runnable barrier) {
        this.barrier = barrier;
    }

    void lock() {
        Latch latch = current;
        if (latch.owner == Thread.currentThread()) {
            HELD.setOpaque(latch, 1);
            if (!latch.isRevoked) {
                return;
            }
            HELD.setRelease(latch, 0);
        }
        lockInCommon();
    }

    private void lockInCommon() {
        for (int tries = 0; !takeCommon(); tries = pause(tries)) {}
        for (int tries = 0; !endBias(); tries = pause(tries)) {}
        Thread thread = Thread.currentThread();
        if (latest != thread) {
            latest = thread;
            streak = 0;
        } else if (barrier != null && ++streak == STREAK_FOR_BIAS) {
            Latch own = new Latch(thread);
            own.held = 1;
            streak = 0;
            current = own;
            HELD.setRelease(common, 0);
        }
    }

    /** For a visitor that must never wait. */
    boolean tryLock() {
        if (current.held != 0 || !takeCommon()) {
            return false;
        }
        streak = 0;
        if (endBias()) {
            return true;
        }
        HELD.setRelease(common, 0);
        return false;
    }

    void unlock() {
        HELD.setRelease(current, 0);
    }

    private boolean takeCommon() {
        return common.held == 0 && HELD.compareAndSet(common, 0, 1);
    }

    /** For the holder of the common latch. Returns false while a favoured thread is still inside. */
    private boolean endBias() {
        Latch latch = current;
        if (latch == common) {
            return true;
        }
        if (!latch.isRevoked) {
            latch.isRevoked = true;
            // After this the owner has either shown that it holds the latch, or will see that it is revoked.
            barrier.run();
        }
        if (latch.held != 0) {
            return false;
        }
        current = common;
        return true;
    }

    /** Returns the next count of tries. */
    private static int pause(int tries) {
        if (tries < SPINS) {
            Thread.onSpinWait();
        } else if (tries < SPINS + YIELDS) {
            Thread.yield();
        } else {
            LockSupport.parkNanos(NAP_NANOS);
        }
        return Math.min(tries + 1, SPINS + YIELDS);
    }
}
