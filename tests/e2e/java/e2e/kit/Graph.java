package e2e.kit;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.generated.JavaObjectArg;
import org.apache.storm.generated.ShellComponent;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.SpoutDeclarer;
import org.apache.storm.topology.TopologyBuilder;

/** Adds the two forms of component that only non-Java builders, such as streamparse, produce. */
public final class Graph extends TopologyBuilder {
    private final Map<String, ComponentObject> objects = new HashMap<>();
    private StormTopology ready;

    public static ComponentObject shell(String program, String argument) {
        return ComponentObject.shell(new ShellComponent(program, argument));
    }

    public static ComponentObject python(String script) {
        return shell("python3", script);
    }

    public static ComponentObject javaObject(Class<?> type, JavaObjectArg... arguments) {
        return ComponentObject.java_object(new JavaObject(type.getName(), List.of(arguments)));
    }

    public SpoutDeclarer setSpout(String id, ComponentObject object, Streams streams) {
        objects.put(id, object);
        return setSpout(id, new Source(streams, 0, null));
    }

    public BoltDeclarer setBolt(String id, ComponentObject object, Streams streams, int parallelism) {
        objects.put(id, object);
        return setBolt(id, new Step(streams, null), parallelism);
    }

    /** Replaces the whole graph with what another builder has made, such as Trident's. */
    public void use(StormTopology topology) {
        ready = topology;
    }

    @Override
    public StormTopology createTopology() {
        StormTopology topology = ready != null ? ready : super.createTopology();
        objects.forEach((id, object) -> {
            if (topology.get_spouts().containsKey(id)) {
                topology.get_spouts().get(id).set_spout_object(object);
            } else {
                topology.get_bolts().get(id).set_bolt_object(object);
            }
        });
        return topology;
    }
}
