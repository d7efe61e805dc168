package bora.bridge;

import java.io.InterruptedIOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import org.apache.storm.utils.Utils;

/** What happens when Java code throws. Any thread may call. A task of 0 blames no component. */
final class Faults implements Thread.UncaughtExceptionHandler {
    static void warn(int task, String message) {
        Engine.log(task, Engine.LOG_WARN, message.getBytes(StandardCharsets.UTF_8), false);
    }

    static void report(int task, Throwable error) {
        Engine.report(task, trace(error));
    }

    static void report(int task, String heading, Throwable cause) {
        Engine.report(task, withTrace(heading, cause));
    }

    /** For clean-up, which goes on whatever one step of it throws. */
    static void survive(int task, Runnable step) {
        try {
            step.run();
        } catch (Throwable error) {
            report(task, error);
        }
    }

    /**
     * For a plug-in's part in the worker's start. Whatever it throws ends the worker, with {@code culprit}'s
     * name and the stack trace, and is thrown on.
     */
    static <T> T require(String culprit, Callable<T> step) {
        try {
            return step.call();
        } catch (Throwable error) {
            RuntimeException failure = new IllegalStateException(culprit + " failed with " + error, error);
            fatal(0, failure);
            throw failure;
        }
    }

    /** Ends the worker, even when there is no memory left to say why. */
    static void fatal(int task, Throwable error) {
        byte[] cause = null;
        try {
            String advice = adviceOnMissingClass(error);
            cause = advice != null ? advice.getBytes(StandardCharsets.UTF_8) : trace(error);
            Engine.report(task, advice != null ? withTrace(advice, error) : cause);
        } finally {
            Engine.abortWorker(task, cause);
        }
    }

    static void fatal(int task, String message) {
        byte[] cause = message.getBytes(StandardCharsets.UTF_8);
        Engine.report(task, cause);
        Engine.abortWorker(task, cause);
    }

    /** Null if the error is of another kind. */
    private static String adviceOnMissingClass(Throwable error) {
        ClassNotFoundException missing = Utils.unwrapTo(ClassNotFoundException.class, error);
        return missing == null ? null : missingClass(missing.getMessage());
    }

    static String missingClass(String name) {
        return "the class " + name + " is not in the topology's jar: "
                + "add it to the jar, or its library to --jars, and submit again";
    }

    private static byte[] trace(Throwable error) {
        return withTrace(null, error);
    }

    private static byte[] withTrace(String heading, Throwable error) {
        StringWriter trace = new StringWriter().append(heading != null ? heading + "\n" : "");
        error.printStackTrace(new PrintWriter(trace));
        return trace.toString().getBytes(StandardCharsets.UTF_8);
    }

    /** As on Storm, a user's thread may end by being interrupted, but in no other way. */
    @Override
    public void uncaughtException(Thread thread, Throwable error) {
        if (Utils.exceptionCauseIsInstanceOf(InterruptedException.class, error)
                || Utils.exceptionCauseIsInstanceOf(InterruptedIOException.class, error)) {
            warn(Owner.current(), "thread " + thread.getName() + " ended on an interrupt: " + error);
        } else {
            fatal(Owner.current(), error);
        }
    }
}
