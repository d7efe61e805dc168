package bora.tools;

import bora.bridge.StormJson;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.ClusterSummary;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.NotAliveException;
import org.apache.storm.generated.ReadableBlobMeta;
import org.apache.storm.generated.SettableBlobMeta;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.SubmitOptions;
import org.apache.storm.generated.TopologyInitialStatus;
import org.apache.storm.generated.TopologySummary;
import org.apache.storm.utils.Utils;

/** A master without a socket or a cluster, which hands each submission to the reply. Any thread may call. */
final class StandInNimbus implements InvocationHandler {
    private final MainRunner runner;
    private final Reply reply;
    private final List<Object> submissions = new ArrayList<>();
    private final List<TopologySummary> summaries = new ArrayList<>();

    StandInNimbus(MainRunner runner, Reply reply) {
        this.runner = runner;
        this.reply = reply;
    }

    Nimbus.Iface asClient() {
        return (Nimbus.Iface) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Nimbus.Iface.class}, this);
    }

    synchronized int countSubmissions() {
        return submissions.size();
    }

    @Override
    public synchronized Object invoke(Object proxy, Method method, Object[] args) throws Exception {
        if (method.getDeclaringClass() == Object.class) {
            return method.invoke(this, args);
        }
        return switch (method.getName()) {
            case "isTopologyNameAllowed" -> !isSubmitted(args[0]);
            case "beginFileUpload" -> "bora";
            case "uploadChunk", "finishFileUpload" -> null;
            case "getNimbusConf" -> StormJson.write(Utils.readStormConfig());
            // Whether a blob exists is for the real master to say.
            case "getBlobMeta" -> new ReadableBlobMeta(new SettableBlobMeta(List.of()), 0);
            case "getClusterInfo" -> new ClusterSummary(new ArrayList<>(), list(), new ArrayList<>());
            case "getTopologySummaries" -> list();
            case "submitTopology" -> submit(args, new SubmitOptions(TopologyInitialStatus.ACTIVE));
            case "submitTopologyWithOpts" -> submit(args, (SubmitOptions) args[4]);
            default -> refuse(method, args);
        };
    }

    private boolean isSubmitted(Object nameOrId) {
        return summaries.stream().anyMatch(summary -> summary.get_name().equals(nameOrId));
    }

    private List<TopologySummary> list() {
        if (submissions.isEmpty()) {
            runner.warn("asked what the cluster holds, and was told that it is empty");
        }
        return new ArrayList<>(summaries);
    }

    private Object submit(Object[] args, SubmitOptions options) {
        String name = (String) args[0];
        boolean isActive = options.get_initial_status() != TopologyInitialStatus.INACTIVE;
        submissions.add(Map.of("name", name, "conf", args[2], "topology",
                Json.encode((StormTopology) args[3]), "active", isActive, "credentials",
                options.is_set_creds() ? options.get_creds().get_creds() : Map.of()));
        summaries.add(new TopologySummary(name, name, 0, 0, 0, 0, isActive ? "ACTIVE" : "INACTIVE"));
        reply.put("submissions", submissions);
        return null;
    }

    /** A main class may make sure that an older copy is gone, but it cannot watch or steer the new one. */
    private Object refuse(Method method, Object[] args) throws NotAliveException {
        if (List.of(method.getExceptionTypes()).contains(NotAliveException.class) && !isSubmitted(args[0])) {
            runner.warn(
                    "called " + method.getName() + ", and was told that '" + args[0] + "' is not running");
            throw new NotAliveException(args[0] + " is not alive");
        }
        if (submissions.isEmpty()) {
            runner.fail("calls " + method.getName() + " before it submits, which needs a real cluster: use "
                    + "`storm jar`");
        }
        runner.stop("called " + method.getName() + " after it had submitted");
        return null;
    }
}
