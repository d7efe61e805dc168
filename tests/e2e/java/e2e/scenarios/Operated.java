package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.security.AccessController;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.security.auth.Subject;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.StormSubmitter;
import org.apache.storm.security.auth.IAutoCredentials;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Shows what an operator does to a running worker, and logs in every way there is. */
public final class Operated implements Scenario {
    private static final Logger LOG = LoggerFactory.getLogger("e2e.talk");
    private static final String FORGERY = "\n2031-01-31 12:00:00.000 [ERROR] forged:1: line";

    @Override
    public void build(Graph graph) {
        graph.setSpout("source", new Source(Streams.of("n"), 10, Operated::emitFiveAndFiveMore));
        graph.setBolt("child", Graph.python("chatty_bolt.py"), Streams.of("n"), 1)
                .shuffleGrouping("source")
                .addConfiguration("topology.tick.tuple.freq.secs", 1);
        Logger carried = LoggerFactory.getLogger("e2e.carried");
        graph.setBolt("talker", new Step(Streams.none(), (step, input) -> talk(step, input, carried)), 1)
                .setNumTasks(2)
                .allGrouping("child")
                .addConfiguration("topology.tick.tuple.freq.secs", 1);
        graph.setBolt("watcher", new Listener()).shuffleGrouping("child");
    }

    private static void emitFiveAndFiveMore(Source source, int n) {
        if (n == 5) {
            source.collector.flush();
            source.journal.await("more");
        }
        source.collector.emit(new Values(n), n);
    }

    /** {@code carried} was serialized with the bolt, as a logger in an instance field is. */
    private static void talk(Step step, Tuple input, Logger carried) {
        int task = step.context.getThisTaskId();
        if (step.executed == 1) {
            LOG.info("logged by {}{}", task, FORGERY);
            carried.info("logged by {}", task);
            System.out.println("printed by " + task + FORGERY);
            System.err.println("grumbled by " + task);
            Step.inBackground(() -> LOG.warn("a thread of {}", task));
            descriptor().println("written directly" + FORGERY);
        }
        LOG.debug("a detail");
        carried.debug("a detail");
        step.journal.write("turn", "debug", LOG.isDebugEnabled(), "blobs",
                step.context.getBlobToLastKnownVersion(), "class_path",
                System.getProperty("java.class.path"));
        if (step.context.getThisTaskIndex() == 0) {
            obeyFlags(step);
        }
        step.ack(input);
    }

    private static void obeyFlags(Step step) {
        if (step.journal.isRaised("more") && step.held.isEmpty()) {
            step.held.add(null);
            step.collector.reportError(new IllegalStateException("reported meanwhile"));
            for (int i = 0; step.journal.isRaised("flood") && i < 4000; i++) {
                descriptor().println("x".repeat(1000));
            }
            descriptor().println("the flags are obeyed");
        }
        if (step.journal.isRaised("throw-" + ProcessHandle.current().pid())) {
            throw new IllegalStateException("asked to throw");
        }
    }

    /** Goes around System.out, as native code does. */
    private static PrintStream descriptor() {
        return new PrintStream(new FileOutputStream(FileDescriptor.out));
    }

    /** It gets no ticks, so its executor is asleep when credentials change. */
    public static final class Listener extends Step implements ICredentialsListener {
        private static final long serialVersionUID = 1L;
        private transient Map<String, String> early;

        Listener() {
            super(Streams.none(), Step::ack);
        }

        @Override
        public void setCredentials(Map<String, String> credentials) {
            early = credentials;
            if (journal != null) {
                record
                ("changed");
            }
        }

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
            super.prepare(conf, context, collector);
            record
            ("before prepare");
            long millis = Long.getLong("e2e.hook.millis", 0);
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                Utils.sleep(millis);
                journal.write("call", "name", "hook");
            }));
        }

        @Override
        public void cleanup() {
            journal.write("call", "name", "cleanup");
        }

        @SuppressWarnings("removal")
        private void record(String when) {
            List<Object> held = new ArrayList<>(
                    Subject.getSubject(AccessController.getContext()).getPrivateCredentials());
            journal.write("credentials", "when", when, "credentials", early, "subject", held, "thread",
                    Thread.currentThread().getName());
        }
    }

    public static final class Plugin implements IAutoCredentials {
        @Override
        public void prepare(Map<String, Object> conf) {}

        @Override
        public void populateCredentials(Map<String, String> credentials) {
            credentials.put("token", "first-secret");
        }

        @Override
        public void populateSubject(Subject subject, Map<String, String> credentials) {
            subject.getPrivateCredentials().add(credentials.get("token"));
        }

        @Override
        public void updateSubject(Subject subject, Map<String, String> credentials) {
            subject.getPrivateCredentials().clear();
            populateSubject(subject, credentials);
        }
    }

    /** Usage: Operated TOPOLOGY. `storm upload-credentials` would need the plug-in on its own class path. */
    public static void main(String[] args) throws Exception {
        StormSubmitter.pushCredentials(
                args[0], Map.of(), Map.of("token", "second-secret", "large", "x".repeat(400_000)));
    }
}
