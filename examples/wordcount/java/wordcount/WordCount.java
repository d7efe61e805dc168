package wordcount;

import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** Counts the words of a text file. An ordinary Storm topology: nothing in it knows about Bora. */
public final class WordCount {
    private WordCount() {}

    public static void main(String[] args) throws Exception {
        if (args.length != 2) {
            System.err.println("usage: wordcount.WordCount TEXT_FILE REPORT_FILE (both absolute paths)");
            System.exit(2);
        }
        TopologyBuilder builder = new TopologyBuilder();
        builder.setSpout("lines", new LineSpout(args[0]));
        builder.setBolt("split", new SplitBolt()).shuffleGrouping("lines");
        builder.setBolt("count", new CountBolt(), 2)
                .fieldsGrouping("split", new Fields("word"))
                .allGrouping("lines", LineSpout.END);
        builder.setBolt("report", new ReportBolt(args[1])).globalGrouping("count");

        Config conf = new Config();
        conf.setMaxSpoutPending(200);
        conf.setMessageTimeoutSecs(600); // a line may be a whole book
        StormSubmitter.submitTopology("wordcount", conf, builder.createTopology());
    }
}
