package bench;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Values;

/** Offers the load of each stage in turn, and writes the report once the last tuple has come back. */
abstract class StagedSpout extends BaseRichSpout {
    private static final long serialVersionUID = 1L;

    private record Sent(Stage stage, long due) {}

    private transient Map<String, Object> conf;
    private transient SpoutOutputCollector collector;
    private transient Repartitioner repartitioner;
    private transient List<Stage> stages;
    private int current = -1;
    private long emitted;
    private long acked;
    private long failed;

    abstract Values next(Stage stage);

    /** Changes the keys' frequencies. */
    void shift() {}

    /** Adds to the report, when every bolt is idle. */
    void finish(Map<String, Object> report) {}

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.conf = conf;
        this.collector = collector;
        repartitioner = Repartitioner.of(conf);
        stages = ((List<?>) conf.get("bench.stages")).stream().map(s -> new Stage((Map<?, ?>) s)).toList();
    }

    @Override
    public void nextTuple() {
        long now = System.nanoTime();
        if (current < 0) {
            stages.get(++current).begin(now);
        }
        if (current == stages.size()) {
            return;
        }
        Stage stage = stages.get(current);
        boolean isAdmitted = repartitioner == null || repartitioner.admits(now, pending());
        if (stage.isOver(now)) {
            leave(stage, now);
        } else if (isAdmitted && stage.hasDue(now, pending())) {
            long due = stage.takeDue(now);
            if (stage.takeShift(due)) {
                shift();
            }
            emitted++;
            collector.emit(next(stage), new Sent(stage, due));
        }
    }

    @Override
    public void ack(Object id) {
        Sent sent = (Sent) id;
        long now = System.nanoTime();
        acked++;
        stages.get(current).countAck(now);
        sent.stage().countLatency(sent.due(), now);
    }

    @Override
    public void fail(Object id) {
        failed++;
    }

    private long pending() {
        return emitted - acked - failed;
    }

    private void leave(Stage stage, long now) {
        boolean isLast = current == stages.size() - 1;
        if ((stage.drains || isLast) && pending() > 0) {
            return;
        }
        stage.finish();
        current++;
        if (isLast) {
            report();
        } else {
            stages.get(current).begin(stage.drains ? now : stage.end());
        }
    }

    private void report() {
        Map<String, Object> report = new HashMap<>();
        report.put("pid", ProcessHandle.current().pid());
        report.put("emitted", emitted);
        report.put("acked", acked);
        report.put("failed", failed);
        report.put("stages", stages.stream().map(Stage::report).toList());
        if (repartitioner != null) {
            report.put("pauses", repartitioner.pauses());
        }
        finish(report);
        Meter.write(conf, report);
    }
}
