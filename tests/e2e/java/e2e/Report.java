package e2e;

import e2e.kit.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Nimbus;
import org.apache.storm.generated.TopologyInfo;
import org.apache.storm.generated.TopologyPageInfo;
import org.apache.storm.generated.TopologySummary;
import org.apache.storm.thrift.TBase;
import org.apache.storm.thrift.TException;
import org.apache.storm.thrift.TFieldIdEnum;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Usage: Report NAME. Prints all that Nimbus reports of a topology as one line of JSON, in Storm's names. */
public final class Report {
    private static final String WINDOW = ":all-time";

    private Report() {}

    public static void main(String[] args) throws Exception {
        try (NimbusClient client = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
            System.out.println(Json.of(plain(ask(client.getClient(), args[0]))));
        }
    }

    /** The page comes first: once its counts are final, so are all the others. */
    private static Map<String, Object> ask(Nimbus.Iface nimbus, String name) throws TException {
        TopologySummary summary = nimbus.getTopologySummaryByName(name);
        String id = summary.get_id();
        TopologyPageInfo page = nimbus.getTopologyPageInfo(id, WINDOW, false);
        TopologyInfo info = nimbus.getTopologyInfo(id);
        Map<String, Object> components = new HashMap<>();
        for (String component : info.get_errors().keySet()) {
            components.put(component, nimbus.getComponentPageInfo(id, component, WINDOW, false));
        }
        String host = nimbus.getClusterInfo().get_supervisors().get(0).get_host();

        Map<String, Object> report = new HashMap<>(
                Map.of("summary", summary, "page", page, "info", info, "components", components));
        report.put("system_page", nimbus.getTopologyPageInfo(id, WINDOW, true));
        report.put("supervisor", nimbus.getSupervisorPageInfo(null, host, false));
        report.put("owners", nimbus.getOwnerResourceSummaries(null));
        return report;
    }

    private static Object plain(Object value) {
        if (value instanceof GlobalStreamId id) {
            return id.get_componentId() + "/" + id.get_streamId();
        }
        if (value instanceof TBase<?, ?> struct) {
            return plain(fieldsOf(struct));
        }
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new HashMap<>();
            map.forEach((key, member) -> copy.put(plain(key), plain(member)));
            return copy;
        }
        return value instanceof List<?> list ? list.stream().map(Report::plain).toList() : value;
    }

    private static <F extends TFieldIdEnum> Map<String, Object> fieldsOf(TBase<?, F> struct) {
        Map<String, Object> fields = new HashMap<>();
        for (int id = 1; id < 1000; id++) {
            F field = struct.fieldForId(id);
            if (field != null && struct.isSet(field)) {
                fields.put(field.getFieldName(), struct.getFieldValue(field));
            }
        }
        return fields;
    }
}
