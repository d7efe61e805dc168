package bora.bridge;

/**
 * One piece of a lane's work, as the engine gave it, and how far the task got. A lane reuses its one turn.
 */
final class Turn {
    final long[] work = new long[Engine.ITEMS + Engine.MAX_BATCH * Engine.ROW_LONGS];
    int used;
    boolean ranDry;

    int get(int place) {
        return (int) work[place];
    }
}
