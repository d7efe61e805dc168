package bora.bridge;

/** An executor's thread. It pulls work from the engine a turn at a time, and runs all its tasks' code. */
final class Lane extends Thread {
    private final HostedTask[] tasks;
    private final int firstTask;
    private final Credentials credentials;
    private final Turn turn;
    private volatile boolean stopping;
    /** Guarded by {@code tasks}. */
    private boolean cleanupBegun;

    Lane(String component, HostedTask[] tasks, Credentials credentials, Turn turn) {
        super(component + ":" + tasks[0].id + (tasks.length > 1 ? "-" + tasks[tasks.length - 1].id : ""));
        this.tasks = tasks;
        this.credentials = credentials;
        this.turn = turn;
        firstTask = tasks[0].id;
    }

    @Override
    public void run() {
        Owner.set(firstTask);
        credentials.runAsSubject(this::serveAll);
    }

    /** For the lane's own thread. 0 before the first turn and after the last. */
    int servedTask() {
        return turn.get(Engine.TASK);
    }

    private void serveAll() {
        try {
            while (serve()) {
                // The turn is a method of its own so that it is compiled whole, not entered mid-loop.
            }
        } catch (Throwable error) {
            if (!stopping) {
                Faults.fatal(Owner.current(), error);
            }
        }
        turn.work[Engine.TASK] = 0;
        cleanUp();
    }

    /** Returns false once the engine has stopped. */
    private boolean serve() {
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
                Owner.set(task.id);
                task.stop();
            } catch (Throwable error) {
                Faults.report(task.id, error);
            }
        }
    }
}
