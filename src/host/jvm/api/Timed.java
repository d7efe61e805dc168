package bora.api;

/**
 * A spout or a bolt that knows of logical time. Such a bolt emits only from within its calls, and an input's
 * time is over for it when execute returns, unless it has asked to be notified.
 */
public interface Timed {
    /** Is called before prepare or open. */
    void setClock(Clock clock);

    /** A time that was asked for is complete. Calls come in the order of their times, and may emit. */
    default void onNotify(Time time) {}
}
