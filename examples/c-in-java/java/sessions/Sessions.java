package sessions;

import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A C bolt between two Java components. Usage: Sessions [./sessions.so | ./sessions] */
public final class Sessions {
    private Sessions() {}

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("views", new Views());
        builder.setBolt("sessions", new SessionBolt(args.length > 0 ? args[0] : "./sessions.so"), 2)
                .fieldsGrouping("views", new Fields("user"));
        builder.setBolt("report", new Report()).shuffleGrouping("sessions");
        StormSubmitter.submitTopology("sessions", new Config(), builder.createTopology());
    }

    /** All that a C bolt needs in Java: its file in resources/, its name there, and its fields. */
    private static final class SessionBolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        SessionBolt(String file) {
            super(file, "sessions");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("user", "views", "millis"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    /** Made-up traffic: a page view every 20 ms, from one of 30 users. */
    private static final class Views extends BaseRichSpout {
        private static final long serialVersionUID = 1L;
        private static final List<String> PAGES = List.of("/", "/search", "/basket");

        private final Random random = new Random();
        private transient SpoutOutputCollector collector;

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            this.collector = collector;
        }

        @Override
        public void nextTuple() {
            Utils.sleep(20);
            collector.emit(new Values("user-" + random.nextInt(30), PAGES.get(random.nextInt(PAGES.size()))));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("user", "page"));
        }
    }

    private static final class Report extends BaseBasicBolt {
        private static final long serialVersionUID = 1L;
        private static final Logger LOG = LoggerFactory.getLogger(Report.class);

        @Override
        public void execute(Tuple session, BasicOutputCollector collector) {
            LOG.info("{} saw {} pages in {} ms", session.getStringByField("user"),
                    session.getIntegerByField("views"), session.getValueByField("millis"));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {}
    }
}
