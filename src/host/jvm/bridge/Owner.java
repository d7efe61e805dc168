package bora.bridge;

/**
 * Which task a thread works for: on a lane the one being served, and elsewhere the one that made the thread.
 */
final class Owner {
    private static final InheritableThreadLocal<Integer> TASK = new InheritableThreadLocal<>() {
        @Override
        protected Integer childValue(Integer parent) {
            int served = served();
            return served != 0 ? Integer.valueOf(served) : parent;
        }
    };

    private Owner() {}

    /** 0 if there is none. */
    static int current() {
        int served = served();
        if (served != 0) {
            return served;
        }
        Integer task = TASK.get();
        return task != null ? task : 0;
    }

    /** For the times when this thread is not serving a turn. */
    static void set(int task) {
        TASK.set(task);
    }

    private static int served() {
        return Thread.currentThread() instanceof Lane lane ? lane.servedTask() : 0;
    }
}
