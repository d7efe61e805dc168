package bora.bridge;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for the case that nobody else wants it: one atomic instruction to take and a plain store to release,
 * half the cost of a monitor. Waiters poll, so a release wakes nobody. It is not reentrant.
 */
final class OutboxLock {
    private static final int SPINS = 100;
    private static final int YIELDS = 4;
    private static final long NAP_NANOS = 20_000;
    private static final VarHandle HELD;

    static {
        try {
            HELD = MethodHandles.lookup().findVarHandle(OutboxLock.class, "held", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private volatile int held;

    boolean tryLock() {
        return HELD.compareAndSet(this, 0, 1);
    }

    void lock() {
        if (!tryLock()) {
            await();
        }
    }

    private void await() {
        for (int tries = 0; held != 0 || !tryLock(); tries = Math.min(tries + 1, SPINS + YIELDS)) {
            if (tries < SPINS) {
                Thread.onSpinWait();
            } else if (tries < SPINS + YIELDS) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(NAP_NANOS);
            }
        }
    }

    void unlock() {
        HELD.setRelease(this, 0);
    }
}
