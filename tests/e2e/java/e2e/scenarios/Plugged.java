package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Journal;
import e2e.kit.Scenario;
import e2e.kit.Sink;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.UncheckedIOException;
import java.security.AccessController;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import javax.security.auth.Subject;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.security.auth.IAutoCredentials;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** Credentials, the worker's environment and class path, and shell subclasses with Java of their own. */
public final class Plugged implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new ListeningSpout());
        graph.setBolt("probe", new Probe()).shuffleGrouping("source");
        graph.setBolt("plain", new PlainBolt()).shuffleGrouping("source");
        graph.setBolt("grouped", new Sink()).customGrouping("plain", new Grouping());
        graph.setBolt("odd", new OddBolt()).shuffleGrouping("source");
        graph.setBolt("odd-sink", new Sink()).shuffleGrouping("odd");
        graph.setBolt("listening", new ListeningBolt()).shuffleGrouping("source");
        graph.setSpout("watched", new WatchedSpout());
        graph.setBolt("picky", new Step(Streams.none(), Plugged::failThree)).shuffleGrouping("watched");
    }

    private static void failThree(Step step, Tuple input) {
        if (((Number) input.getValue(0)).intValue() == 3) {
            step.collector.fail(input);
        } else {
            step.ack(input);
        }
    }

    /** What the calling code's Subject holds; null if it has none. */
    @SuppressWarnings("removal")
    private static List<Object> held() {
        try {
            Subject subject = Runtime.version().feature() >= 18
                    ? (Subject) Subject.class.getMethod("current").invoke(null)
                    : Subject.getSubject(AccessController.getContext());
            return subject != null ? List.copyOf(subject.getPrivateCredentials(String.class)) : null;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Its token is the submitting JVM's E2E_TOKEN. It fails to update while the flag "down" is raised. */
    public static final class Plugin implements IAutoCredentials {
        private Map<String, Object> conf;

        @Override
        public void prepare(Map<String, Object> conf) {
            this.conf = conf;
        }

        @Override
        public void populateCredentials(Map<String, String> credentials) {
            credentials.put("token",
                    conf.get("e2e.realm") + "/" + System.getenv().getOrDefault("E2E_TOKEN", "first"));
        }

        @Override
        public void populateSubject(Subject subject, Map<String, String> credentials) {
            if (conf.containsKey("e2e.faulty")) {
                throw new IllegalStateException("the token has expired");
            }
            new Journal(conf).write("populateSubject", "token", credentials.get("token"));
            subject.getPrivateCredentials().add(credentials.get("token"));
        }

        @Override
        public void updateSubject(Subject subject, Map<String, String> credentials) {
            Journal journal = new Journal(conf);
            if (journal.lower("down")) {
                journal.write("refused");
                throw new IllegalStateException("the token service is down");
            }
            subject.getPrivateCredentials().removeIf(String.class ::isInstance);
            subject.getPrivateCredentials().add(credentials.get("token"));
        }
    }

    private static final class ListeningSpout extends Source implements ICredentialsListener {
        private static final long serialVersionUID = 1L;

        ListeningSpout() {
            super(6);
        }

        @Override
        public void setCredentials(Map<String, String> credentials) {
            if (journal != null) {
                journal.write("told", "credentials", credentials, "held", held());
            }
        }
    }

    private static final class Probe extends Step implements ICredentialsListener {
        private static final long serialVersionUID = 1L;
        private transient List<Object> heldWhenRead;
        private transient Map<String, String> early;

        Probe() {
            super(Streams.none(), Step::ack);
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            heldWhenRead = held();
        }

        @Override
        public void setCredentials(Map<String, String> credentials) {
            if (journal == null) {
                early = credentials;
            } else {
                journal.write("told", "credentials", credentials, "held", held());
            }
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            journal.write("subject", "where", "readObject", "held", heldWhenRead);
            journal.write("subject", "where", "prepare", "held", held());
            inBackground(() -> journal.write("subject", "where", "own thread", "held", held()));
            journal.write("worker", "credentials", early, "variable", System.getenv("E2E_VARIABLE"),
                    "libraries", System.getProperty("java.library.path"), "classes",
                    System.getProperty("java.class.path"), "copies", copiesOf("resources/wire.py"));
        }

        private static List<?> copiesOf(String resource) {
            try {
                return Collections.list(Probe.class.getClassLoader().getResources(resource));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private static final class Grouping implements CustomStreamGrouping {
        private static final long serialVersionUID = 1L;
        private transient List<Integer> targets;
        private transient Journal journal;

        @Override
        public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> targets) {
            this.targets = targets;
            journal = new Journal(context.getConf());
            journal.write("subject", "where", "a grouping's prepare", "held", held());
        }

        @Override
        public List<Integer> chooseTasks(int sender, List<Object> values) {
            journal.write("chosen", "held", held());
            return targets;
        }
    }

    private static class PlainBolt extends ShellBolt implements IRichBolt {
        private static final long serialVersionUID = 1L;

        PlainBolt() {
            super("python3", "probe_bolt.py");
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    /** Keeps even numbers from its child. The override is a superclass's, and not the class's own. */
    private static class FilteringBolt extends PlainBolt {
        private static final long serialVersionUID = 1L;
        private transient OutputCollector collector;

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            this.collector = collector;
            super.prepare(conf, context, collector);
        }

        @Override
        public void execute(Tuple input) {
            if (input.getInteger(0) % 2 == 1) {
                super.execute(input);
            } else {
                collector.ack(input);
            }
        }
    }

    private static final class OddBolt extends FilteringBolt {
        private static final long serialVersionUID = 1L;
    }

    /** Overrides nothing, and hands its child the token that it was told before prepare. */
    private static final class ListeningBolt extends PlainBolt implements ICredentialsListener {
        private static final long serialVersionUID = 1L;

        @Override
        public void setCredentials(Map<String, String> credentials) {
            setEnv(Map.of("E2E_VARIABLE", credentials.get("token")));
        }
    }

    private static final class WatchedSpout extends ShellSpout implements IRichSpout {
        private static final long serialVersionUID = 1L;
        private transient Journal journal;

        WatchedSpout() {
            super("python3", "storm_py_spout.py");
        }

        @Override
        public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
            journal = new Journal(conf, context);
            super.open(conf, context, collector);
        }

        /** The child takes each failure for an ack. */
        @Override
        public void fail(Object id) {
            journal.write("forgiven", "id", id);
            super.ack(id);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("n", "text"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }
}
