package bench;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/** Spout, a sliding window that emits its sum anchored to all that it holds, and a sink that checks it. */
final class SlidingSum {
    private SlidingSum() {}

    static TopologyBuilder of(int length, int slide) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("numbers", new Chain.Numbers(true));
        BaseWindowedBolt sum =
                new Sum().withWindow(BaseWindowedBolt.Count.of(length), BaseWindowedBolt.Count.of(slide));
        builder.setBolt("window", sum).shuffleGrouping("numbers");
        builder.setBolt("sink", new Sink(length, slide)).shuffleGrouping("window");
        return builder;
    }

    private static final class Sum extends BaseWindowedBolt {
        private static final long serialVersionUID = 1L;

        private transient OutputCollector collector;
        private long sum;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
        }

        @Override
        public void execute(TupleWindow window) {
            window.getNew().forEach(tuple -> sum += tuple.getLong(0));
            window.getExpired().forEach(tuple -> sum -= tuple.getLong(0));
            collector.emit(new Values(sum));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("sum"));
        }
    }

    private static final class Sink extends BaseRichBolt {
        private static final long serialVersionUID = 1L;

        private final int length;
        private final int slide;
        private transient OutputCollector collector;
        private transient Counter received;
        private long end;
        private long wrongSums;

        Sink(int length, int slide) {
            this.length = length;
            this.slide = slide;
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            received = Meter.newSink();
            Meter.onReport(report -> report.put("wrong_sums", wrongSums));
        }

        @Override
        public void execute(Tuple input) {
            end += slide;
            long start = Math.max(0, end - length);
            if (input.getLong(0) != (start + end - 1) * (end - start) / 2) {
                wrongSums++;
            }
            received.add(1);
            collector.ack(input);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
