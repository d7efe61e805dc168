package bench;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Ad events: parse, keep the views, project, look up the campaign, count by campaign and window. */
final class Yahoo {
    private static final String[] EVENT = {
            "user_id", "page_id", "ad_id", "ad_type", "event_type", "event_time", "ip_address"};

    private Yahoo() {}

    static TopologyBuilder of(Ads ads) {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("events", new Events(ads));
        builder.setBolt("parse", new Parse(), 2).shuffleGrouping("events");
        builder.setBolt("filter", new Filter()).shuffleGrouping("parse");
        builder.setBolt("project", new Project()).shuffleGrouping("filter");
        builder.setBolt("join", new Join(ads)).shuffleGrouping("project");
        builder.setBolt("count", new Count(), 2).fieldsGrouping("join", new Fields("campaign_id"));
        return builder;
    }

    private static final class Events extends MeteredSpout {
        private static final long serialVersionUID = 1L;

        private final Ads ads;

        Events(Ads ads) {
            super(true);
            this.ads = ads;
        }

        @Override
        Values valuesOf(Long sequence) {
            return new Values(ads.event(sequence));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("json"));
        }
    }

    private abstract static class Step extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;

        private final Fields output;

        Step(String... output) {
            this.output = new Fields(output);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(output);
        }
    }

    private static final class Parse extends Step {
        private static final long serialVersionUID = 1L;

        Parse() {
            super(EVENT);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            Map<?, ?> event = Ads.parse(input.getString(0));
            Values values = new Values();
            for (String field : EVENT) {
                values.add(event.get(field));
            }
            collector.emit(values);
        }
    }

    private static final class Filter extends Step {
        private static final long serialVersionUID = 1L;

        Filter() {
            super(EVENT);
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            if (Ads.isView(input.getStringByField("event_type"))) {
                collector.emit(input.getValues());
            }
        }
    }

    private static final class Project extends Step {
        private static final long serialVersionUID = 1L;

        Project() {
            super("ad_id", "event_time");
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            collector.emit(new Values(input.getStringByField("ad_id"), input.getStringByField("event_time")));
        }
    }

    private static final class Join extends Step {
        private static final long serialVersionUID = 1L;

        private final Ads ads;

        Join(Ads ads) {
            super("campaign_id", "event_time");
            this.ads = ads;
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            collector.emit(new Values(ads.campaignOf(input.getString(0)), input.getString(1)));
        }
    }

    private static final class Count extends Step {
        private static final long serialVersionUID = 1L;

        private final HashMap<Ads.Window, Long> counts = new HashMap<>();
        private transient Counter received;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            received = Meter.newSink();
            Meter.onReport(report -> report.put("counts_" + context.getThisTaskIndex(), countsByName()));
        }

        @Override
        public void execute(Tuple input, BasicOutputCollector collector) {
            counts.merge(Ads.windowOf(input.getString(0), Long.parseLong(input.getString(1))), 1L, Long::sum);
            received.add(1);
        }

        private Map<String, Long> countsByName() {
            Map<String, Long> named = new HashMap<>();
            counts.forEach((window, count) -> named.put(window.toString(), count));
            return named;
        }
    }
}
