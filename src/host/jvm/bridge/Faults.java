package bora.bridge;

import java.io.InterruptedIOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import org.apache.storm.utils.Utils;

/** What happens when Java code throws. Any thread may call. A task of 0 blames no component. */
final class Faults implements Thread.UncaughtExceptionHandler {
    /** The task whose code started this thread, or one of its ancestors. */
    static final InheritableThreadLocal<Integer> OWNER = new InheritableThreadLocal<>();

    static void warn(int task, String message) {
        Engine.report(task, message.getBytes(StandardCharsets.UTF_8), false);
    }

    static void report(int task, Throwable error) {
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        Engine.report(task, trace.toString().getBytes(StandardCharsets.UTF_8), true);
    }

    /** Ends the worker, even when there is no memory left to say why. */
    static void fatal(int task, Throwable error) {
        try {
            report(task, error);
        } finally {
            Engine.abortWorker();
        }
    }

    static int currentOwner() {
        Integer task = OWNER.get();
        return task != null ? task : 0;
    }

    /** As on Storm, a user's thread may end by being interrupted, but in no other way. */
    @Override
    public void uncaughtException(Thread thread, Throwable error) {
        if (Utils.exceptionCauseIsInstanceOf(InterruptedException.class, error)
                || Utils.exceptionCauseIsInstanceOf(InterruptedIOException.class, error)) {
            warn(currentOwner(), "thread " + thread.getName() + " ended on an interrupt: " + error);
        } else {
            fatal(currentOwner(), error);
        }
    }
}
