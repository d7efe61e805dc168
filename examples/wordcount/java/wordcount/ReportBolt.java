package wordcount;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;

/** Once every counter has reported, writes the nanoseconds taken and then a "count word" line per word. */
final class ReportBolt extends BaseBasicBolt {
    private static final long serialVersionUID = 1L;

    private final String path;
    private final StringBuilder rows = new StringBuilder();
    private int awaited;

    ReportBolt(String path) {
        this.path = path;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
        awaited = context.getComponentTasks("count").size();
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        Map<?, ?> counts = (Map<?, ?>) input.getValueByField("counts");
        counts.forEach((word, count) -> rows.append(count).append(' ').append(word).append('\n'));
        if (--awaited == 0) {
            write(input.getLongByField("nanos") + "\n" + rows);
        }
    }

    /** By renaming, so that a reader never sees half a report. */
    private void write(String report) {
        try {
            Path draft = Files.writeString(Path.of(path + ".draft"), report);
            Files.move(draft, Path.of(path), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
