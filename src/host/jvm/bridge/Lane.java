package bora.bridge;

/** An executor's thread. It pulls work from the engine a turn at a time, and runs all its tasks' code. */
final class Lane extends Thread {
    private final HostedTask[] tasks;
    private final int firstTask;
    private volatile boolean stopping;
    /** Guarded by {@code tasks}. */
    private boolean cleanupBegun;

    Lane(String component, HostedTask[] tasks) {
        super(component + ":" + tasks[0].id + (tasks.length > 1 ? "-" + tasks[tasks.length - 1].id : ""));
        this.tasks = tasks;
        firstTask = tasks[0].id;
    }

    @Override
    public void run() {
        Faults.OWNER.set(firstTask);
        Turn turn = new Turn();
        try {
            while (serve(turn)) {
                // The turn is a method of its own so that it is compiled whole, not entered mid-loop.
            }
        } catch (Throwable error) {
            if (!stopping) {
                Faults.fatal(turn.work[Engine.TASK] != 0 ? (int) turn.work[Engine.TASK] : firstTask, error);
            }
        }
        cleanUp();
    }

    /** Returns false once the engine has stopped. */
    private boolean serve(Turn turn) {
        int kind = Engine.next(firstTask, turn.used, turn.ranDry, turn.work);
        if (kind == Engine.WORK_STOP) {
            return false;
        }
        turn.used = 0;
        turn.ranDry = false;
        tasks[(int) turn.work[Engine.TASK] - firstTask].serve(kind, turn);
        return true;
    }

    /** The engine has stopped: asks the lane to come back to it soon. */
    void endTurn() {
        stopping = true;
        for (HostedTask task : tasks) {
            task.outbox.endTurn();
        }
    }

    /** Interrupts user code, but never cleanup, which may have to wait for a last write. */
    void interruptWork() {
        synchronized (tasks) {
            if (!cleanupBegun) {
                interrupt();
            }
        }
    }

    /** Does nothing but the first time. Any thread may call. */
    void cleanUp() {
        synchronized (tasks) {
            if (cleanupBegun) {
                return;
            }
            cleanupBegun = true;
            Thread.interrupted();
        }
        for (HostedTask task : tasks) {
            try {
                task.stop();
            } catch (Throwable error) {
                Faults.report(task.id, error);
            }
        }
    }
}
