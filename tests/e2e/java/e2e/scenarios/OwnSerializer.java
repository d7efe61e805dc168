package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Streams;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.storm.multilang.BoltMsg;
import org.apache.storm.multilang.ISerializer;
import org.apache.storm.multilang.NoOutputException;
import org.apache.storm.multilang.ShellMsg;
import org.apache.storm.multilang.SpoutMsg;
import org.apache.storm.task.TopologyContext;

/** A spout and a bolt that know no JSON. The topology has no Java component but its sink. */
public final class OwnSerializer implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("words", Graph.python("tabbed.py"), Streams.of("word"));
        graph.setBolt("upper", Graph.python("tabbed.py"), Streams.of("word"), 1).shuffleGrouping("words");
        graph.setBolt("sink", new Sink()).shuffleGrouping("upper");
    }

    /** For topology.multilang.serializer: a message is a line, with tabs between its words. */
    public static final class Tabbed implements ISerializer {
        private static final long serialVersionUID = 1L;
        private transient PrintStream out;
        private transient BufferedReader in;

        @Override
        public void initialize(OutputStream toChild, InputStream fromChild) {
            out = new PrintStream(toChild, true, StandardCharsets.UTF_8);
            in = new BufferedReader(new InputStreamReader(fromChild, StandardCharsets.UTF_8));
        }

        @Override
        public Number connect(Map<String, Object> conf, TopologyContext context)
                throws IOException, NoOutputException {
            out.println(String.join("\t", context.getPIDDir(), (String) conf.get("e2e.directory"),
                    context.getThisComponentId(), String.valueOf(context.getThisTaskId())));
            return Long.valueOf(read()[0]);
        }

        /** A command, an id, an anchor and a value, any of which may be empty. */
        @Override
        public ShellMsg readShellMsg() throws IOException, NoOutputException {
            String[] words = read();
            ShellMsg message = new ShellMsg();
            message.setCommand(words[0]);
            message.setId(words[1].isEmpty() ? null : words[1]);
            if (!words[2].isEmpty()) {
                message.addAnchor(words[2]);
            }
            message.addTuple(words[3]);
            message.setStream("default");
            return message;
        }

        @Override
        public void writeBoltMsg(BoltMsg message) {
            List<Object> values = message.getTuple();
            out.println(message.getStream() + "\t" + message.getId() + "\t"
                    + (values.isEmpty() ? "" : values.get(0)));
        }

        @Override
        public void writeSpoutMsg(SpoutMsg message) {
            out.println(message.getCommand() + "\t" + message.getId() + "\t");
        }

        @Override
        public void writeTaskIds(List<Integer> tasks) {
            throw new UnsupportedOperationException("no message asks for them");
        }

        private String[] read() throws IOException, NoOutputException {
            String line = in.readLine();
            if (line == null) {
                throw new NoOutputException("the child has ended");
            }
            return line.split("\t", -1);
        }
    }
}
