package bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/**
 * A spout at full speed that now and then sends SIGKILL to the relay's worker, and times what follows. Since
 * it sends the signal itself, it knows exactly which trees are older.
 */
final class Outages extends BaseRichSpout {
    private static final long serialVersionUID = 1L;
    private static final long NOT_YET = -1;

    private final int kills;
    private final long calmNanos;

    private transient Map<String, Object> conf;
    private transient SpoutOutputCollector collector;
    private transient List<Map<String, Long>> outages;
    private long next;
    private long pending;
    private long calmSince;

    // Of the latest kill.
    private long victim;
    private long killedAt;
    private long firstYounger;
    private long olderPending;
    private long failed;
    private long lastFailNanos;
    private long resumedNanos = NOT_YET;

    /** Each kill comes `calmMillis` after the last sign of the one before. */
    Outages(int kills, long calmMillis) {
        this.kills = kills;
        calmNanos = TimeUnit.MILLISECONDS.toNanos(calmMillis);
    }

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.conf = conf;
        this.collector = collector;
        outages = new ArrayList<>();
        Whereabouts.announce(conf, context);
    }

    @Override
    public void nextTuple() {
        if (outages.size() == kills) {
            return;
        }
        Long sequence = next++;
        pending++;
        collector.emit(new Values(sequence), sequence);
        if (sequence % 1024 == 0 && olderPending == 0 && resumedNanos != NOT_YET) {
            killIfCalm();
        }
    }

    @Override
    public void ack(Object id) {
        if (!settleOlder(id) && resumedNanos == NOT_YET) {
            calmSince = System.nanoTime();
            resumedNanos = calmSince - killedAt;
        }
    }

    @Override
    public void fail(Object id) {
        settleOlder(id);
        failed++;
        calmSince = System.nanoTime();
        lastFailNanos = calmSince - killedAt;
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("number"));
    }

    /** Returns whether the tree is older than the kill. */
    private boolean settleOlder(Object id) {
        boolean isOlder = (Long) id < firstYounger;
        pending--;
        olderPending -= isOlder ? 1 : 0;
        return isOlder;
    }

    private void killIfCalm() {
        if (System.nanoTime() - calmSince < calmNanos) {
            return;
        }
        if (victim != 0) {
            outages.add(Map.of("victim", victim, "failed", failed, "last_fail_nanos", lastFailNanos,
                    "resumed_nanos", resumedNanos));
        }
        if (outages.size() < kills) {
            kill();
        } else {
            Meter.write(conf, Map.of("outages", outages));
        }
    }

    private void kill() {
        victim = Whereabouts.pidOf(conf, "relay");
        ProcessHandle worker = ProcessHandle.of(victim).orElseThrow();
        firstYounger = next;
        olderPending = pending;
        failed = 0;
        resumedNanos = NOT_YET;
        killedAt = System.nanoTime();
        worker.destroyForcibly();
    }
}
