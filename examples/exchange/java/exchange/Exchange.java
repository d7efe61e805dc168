package exchange;

import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** A stock exchange. An ordinary Storm topology, but for one setting that Storm ignores. */
public final class Exchange {
    private Exchange() {}

    public static void main(String[] args) throws Exception {
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("orders", new OrderSpout());
        builder.setBolt("match", new MatchBolt()).fieldsGrouping("orders", new Fields("stock"));
        builder.setBolt("statistics", new StatisticsBolt()).fieldsGrouping("match", new Fields("stock"));
        builder.setBolt("ticker", new TickerBolt()).globalGrouping("statistics");

        Config conf = new Config();
        conf.setMaxSpoutPending(1000);
        conf.put("bora.elastic.components", Map.of("match", 64));
        StormSubmitter.submitTopology("exchange", conf, builder.createTopology());
    }
}
