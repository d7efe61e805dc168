package bora.bridge;

import java.util.List;
import org.apache.storm.tuple.Tuple;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What topology.debug logs for a Java task: the twin of trace.c. The words and the loggers' names are
 * Storm's, since people search logs for the one and set levels by the other.
 */
record DebugLog(String component, int task) {
    private static final Logger EMITS = logger("daemon.Task");
    private static final Logger TRANSFERS = logger("executor.ExecutorTransfer");
    private static final Logger INPUTS = logger("executor.Executor");
    private static final Logger EXECUTIONS = logger("executor.bolt.BoltExecutor");
    private static final Logger SETTLEMENTS = logger("executor.bolt.BoltOutputCollectorImpl");
    private static final Logger OUTCOMES = logger("executor.spout.SpoutExecutor");

    private static Logger logger(String name) {
        return LoggerFactory.getLogger("org.apache.storm." + name);
    }

    void emitting(String stream, Integer directTask, List<Object> values, List<Integer> targets) {
        if (directTask != null) {
            EMITS.info("Emitting direct: {}; {} {} {}", directTask, component, stream, values);
        } else {
            EMITS.info("Emitting Tuple: taskId={} componentId={} stream={} values={}", task, component,
                    stream, values);
        }
        for (Integer target : targets) {
            TRANSFERS.info("TRANSFERRING tuple [dest: {} tuple: source: {}:{}, stream: {}, {}]", target,
                    component, task, stream, values);
        }
    }

    void received(Tuple tuple) {
        INPUTS.info("Processing received TUPLE: {} for TASK: {}", tuple, task);
    }

    void executed(Tuple tuple, long latency) {
        EXECUTIONS.info("Execute done TUPLE {} TASK: {} DELTA: {}", tuple, task, latency);
    }

    void settled(String verb, Tuple tuple, long latency) {
        SETTLEMENTS.info("BOLT {} TASK: {} TIME: {} TUPLE: {}", verb, task, latency, tuple);
    }

    void acking(long root, Object messageId) {
        OUTCOMES.info("SPOUT Acking message {} {}", root, messageId);
    }

    void failing(Observers.Birth birth, boolean timedOut) {
        OUTCOMES.info("SPOUT Failing {} : TupleInfo[messageId={},stream={},taskId={},values={}] REASON: {}",
                birth.root, birth.messageId, birth.stream, task, birth.values,
                timedOut ? "TIMEOUT" : "FAIL-STREAM");
    }
}
