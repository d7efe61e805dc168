package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Streams;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.utils.Utils;

/** One spout, which lacks what the setting e2e.lacks names. */
public final class Lacking implements Scenario {
    @Override
    public void build(Graph graph) {
        Map<String, ComponentObject> spouts = Map.of("interpreter",
                Graph.shell("no-such-python", "direct.py"), "script", Graph.python("absent.py"), "class",
                ComponentObject.java_object(new JavaObject("e2e.Absent", List.of())));
        graph.setSpout("source", spouts.get(Utils.readCommandLineOpts().get("e2e.lacks")), Streams.of("n"));
    }
}
