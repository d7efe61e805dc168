package bora.bridge;

import java.util.Map;
import org.apache.storm.task.GeneralTopologyContext;

/**
 * One piece of a lane's work, as the engine gave it, and how far the task got. A lane reuses its one turn.
 */
final class Turn {
    final long[] work = new long[Engine.ITEMS + Engine.MAX_BATCH * Engine.ROW_LONGS];
    final KryoValues.Reader kryo;
    int used;
    boolean ranDry;

    Turn(Map<String, Object> conf, GeneralTopologyContext context) {
        kryo = new KryoValues.Reader(conf, context);
    }

    /** Where a tuple's values start among Engine.values. */
    int offset(int index) {
        return (int) ((work[Engine.ITEMS + index * Engine.ROW_LONGS + 2] >>> 32)
                - (work[Engine.ITEMS + 2] >>> 32));
    }

    int get(int place) {
        return (int) work[place];
    }
}
