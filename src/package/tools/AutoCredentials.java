package bora.tools;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.security.auth.ClientAuthUtils;
import org.apache.storm.security.auth.IAutoCredentials;
import org.apache.storm.utils.Utils;

/** Runs topology.auto-credentials for a topology that does not pass through StormSubmitter. */
final class AutoCredentials {
    private AutoCredentials() {}

    static void gather(Json request, Reply reply) {
        Json conf = new Json(new HashMap<>(Utils.readStormConfig()));
        conf.map().putAll(request.object("conf").map());
        conf.map().put(Config.TOPOLOGY_AUTO_CREDENTIALS, conf.values(Config.TOPOLOGY_AUTO_CREDENTIALS));
        Map<String, String> credentials = new HashMap<>();
        try {
            for (IAutoCredentials plugin : ClientAuthUtils.getAutoCredentials(conf.map())) {
                plugin.populateCredentials(credentials);
            }
            credentials.values().removeIf(value -> value == null);
            reply.put("credentials", credentials);
        } catch (RuntimeException | LinkageError e) {
            reply.error(request.text("source"), Config.TOPOLOGY_AUTO_CREDENTIALS + ": " + Causes.describe(e));
        }
    }
}
