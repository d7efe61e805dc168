package e2e.recovery;

import bora.api.IncrementalSnapshots;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Says of each number how many it has had with that key, and how many different ones in all. */
public final class Tally extends BaseBasicBolt implements IncrementalSnapshots {
    private static final long serialVersionUID = 1L;
    /** So that a whole snapshot takes several pieces. */
    private static final int PADDING = 200_000;

    private final ArrayList<Integer> numbers = new ArrayList<>();
    private final HashSet<Integer> distinct = new HashSet<>();
    private final int[] counts = new int[10];
    private int saved;
    private int changes;

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
        int number = input.getIntegerByField("number");
        add(number);
        collector.emit(new Values(number, counts[number % 10], distinct.size()));
    }

    private void add(int number) {
        numbers.add(number);
        distinct.add(number);
        counts[number % 10]++;
    }

    @Override
    public void snapshot(DataOutputStream out) throws IOException {
        out.write(new byte[PADDING]);
        saved = 0;
        writeUnsaved(out);
    }

    @Override
    public void snapshotChanges(DataOutputStream out) throws IOException {
        writeUnsaved(out);
        if (++changes % 3 == 0) {
            throw new IOException("these changes are lost");
        }
    }

    private void writeUnsaved(DataOutputStream out) throws IOException {
        for (; saved < numbers.size(); saved++) {
            out.writeInt(numbers.get(saved));
        }
    }

    @Override
    public void restore(DataInputStream in) throws IOException {
        in.readFully(new byte[PADDING]);
        restoreChanges(in);
    }

    @Override
    public void restoreChanges(DataInputStream in) throws IOException {
        while (in.available() > 0) {
            add(in.readInt());
        }
        saved = numbers.size();
        System.out.println("restored " + saved + " numbers");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("number", "count", "distinct"));
    }
}
