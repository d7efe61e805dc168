package bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * The twins of Chain.java, Words.java and Yahoo.java on a local Flink cluster, timed by the same meter.
 *
 * <p>Usage: FlinkJobs SETTINGS_AS_JSON SHAPE [FILE]...
 */
public final class FlinkJobs {
    private FlinkJobs() {}

    public static void main(String[] args) throws Exception {
        Map<String, Object> conf = Meter.parseSettings(args[0]);
        Configuration settings = new Configuration();
        conf.forEach((key, value) -> settings.setString(key, value.toString()));
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);

        DataStream<Void> end = switch (args[1]) {
            case "chain" -> chain(flink);
            case "words" -> words(flink, Files.readAllLines(Path.of(args[2])).toArray(new String[0]));
            case "yahoo" -> yahoo(flink, new Ads(args[2], args[3]));
            default -> throw new IllegalArgumentException("unknown shape " + args[1]);
        };
        end.sinkTo(new DiscardingSink<>());
        JobClient job = flink.executeAsync();

        while (Meter.received() == 0 && !job.getJobExecutionResult().isDone()) {
            Thread.sleep(10);
        }
        Map<String, Object> report = new Meter(conf, false).measure();
        Meter.stopRequested = true;
        job.getJobExecutionResult().get();
        Meter.addTotals(report);
        report.put("sources", Numbers.TOTALS);
        Meter.write(conf, report);
    }

    private static DataStream<Long> numbers(StreamExecutionEnvironment flink, int cycle) {
        return flink.fromSource(new Numbers(cycle), WatermarkStrategy.noWatermarks(), "numbers");
    }

    private static DataStream<Void> chain(StreamExecutionEnvironment flink) {
        return numbers(flink, 1).map(number -> number).flatMap(new InSequence());
    }

    private static DataStream<Void> words(StreamExecutionEnvironment flink, String[] sentences) {
        return numbers(flink, sentences.length)
                .map(sequence -> sentences[(int) (sequence % sentences.length)])
                .flatMap(new Split())
                .keyBy(word -> word)
                .flatMap(new Count());
    }

    private static DataStream<Void> yahoo(StreamExecutionEnvironment flink, Ads ads) {
        WatermarkStrategy<Tuple2<String, Long>> inOrder = WatermarkStrategy.forMonotonousTimestamps();
        return numbers(flink, 1)
                .map(ads::event)
                .map(FlinkJobs::parse)
                .filter(event -> Ads.isView(event.f1))
                .map(event -> Tuple2.of(event.f0, event.f2), Types.TUPLE(Types.STRING, Types.LONG))
                .map(view
                        -> Tuple2.of(ads.campaignOf(view.f0), view.f1),
                        Types.TUPLE(Types.STRING, Types.LONG))
                .assignTimestampsAndWatermarks(inOrder.withTimestampAssigner((view, none) -> view.f1))
                .keyBy(view -> view.f0)
                .window(TumblingEventTimeWindows.of(Duration.ofMillis(Ads.WINDOW_MILLIS)))
                .aggregate(new CountViews(), new KeepWindows());
    }

    private static Tuple3<String, String, Long> parse(String text) {
        Map<?, ?> event = Ads.parse(text);
        return Tuple3.of((String) event.get("ad_id"), (String) event.get("event_type"),
                Long.valueOf((String) event.get("event_time")));
    }

    private static final class InSequence extends RichFlatMapFunction<Long, Void> {
        private static final long serialVersionUID = 1L;

        private transient Counter received;
        private long expected;
        private long outOfSequence;

        @Override
        public void open(OpenContext context) {
            received = Meter.newSink();
            Meter.onReport(
                    report -> report.merge("out_of_sequence", outOfSequence, (a, b) -> (Long) a + (Long) b));
        }

        @Override
        public void flatMap(Long number, Collector<Void> nothing) {
            if (number != expected++) {
                outOfSequence++;
            }
            received.add(1);
        }
    }

    private static final class Split implements FlatMapFunction<String, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void flatMap(String sentence, Collector<String> words) {
            for (String word : sentence.split(" ")) {
                words.collect(word);
            }
        }
    }

    /** A plain map, as in the Storm bolt: Flink's managed state would be more work. */
    private static final class Count extends RichFlatMapFunction<String, Void> {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> counts = new HashMap<>();
        private transient Counter received;

        @Override
        public void open(OpenContext context) {
            received = Meter.newSink();
            int index = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            Meter.onReport(report -> report.put("counts_" + index, counts));
        }

        @Override
        public void flatMap(String word, Collector<Void> nothing) {
            counts.merge(word, 1L, Long::sum);
            received.add(1);
        }
    }

    private static final class CountViews implements AggregateFunction<Tuple2<String, Long>, Long, Long> {
        private static final long serialVersionUID = 1L;

        private transient Counter received;

        @Override
        public Long createAccumulator() {
            if (received == null) { // an aggregate function has no `open`
                received = Meter.newSink();
            }
            return 0L;
        }

        @Override
        public Long add(Tuple2<String, Long> view, Long count) {
            received.add(1);
            return count + 1;
        }

        @Override
        public Long getResult(Long count) {
            return count;
        }

        @Override
        public Long merge(Long first, Long second) {
            return first + second;
        }
    }

    private static final class KeepWindows extends ProcessWindowFunction<Long, Void, String, TimeWindow> {
        private static final long serialVersionUID = 1L;

        private final HashMap<String, Long> counts = new HashMap<>();

        @Override
        public void open(OpenContext context) {
            int index = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            Meter.onReport(report -> report.put("counts_" + index, counts));
        }

        @Override
        public void process(String campaign, Context context, Iterable<Long> count, Collector<Void> nothing) {
            counts.put(
                    Ads.windowOf(campaign, context.window().getStart()).toString(), count.iterator().next());
        }
    }
}
