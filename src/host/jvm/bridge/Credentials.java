package bora.bridge;

import java.security.PrivilegedAction;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import javax.security.auth.Subject;
import org.apache.storm.Config;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.security.auth.ClientAuthUtils;
import org.apache.storm.security.auth.IAutoCredentials;

/** The topology's credentials, and the Subject that topology.auto-credentials fills from them. */
final class Credentials {
    private final Collection<IAutoCredentials> plugins;
    private final Subject subject = new Subject();
    /** Plug-ins may call out to other systems, which must not hold up the worker's heartbeats. */
    private final Executor updater = Executors.newSingleThreadExecutor(body -> {
        Thread thread = new Thread(body, "credentials");
        thread.setDaemon(true);
        return thread;
    });
    /** The worker's main thread's. */
    private Map<String, String> latest;
    /** Replaced once the Subject has it, and never changed. */
    private volatile Map<String, String> current;

    Credentials(Map<String, Object> conf, Map<String, String> initial) {
        latest = initial;
        current = initial;
        plugins = conf.get(Config.TOPOLOGY_AUTO_CREDENTIALS) != null
                ? ClientAuthUtils.getAutoCredentials(conf)
                : List.of();
        if (!plugins.isEmpty()) {
            ClientAuthUtils.populateSubject(subject, plugins, new HashMap<>(initial));
        }
    }

    Collection<IAutoCredentials> plugins() {
        return plugins;
    }

    /** If they differ from the last, runs {@code notifier} once they are in force. */
    void update(Map<String, String> fresh, Runnable notifier) {
        if (fresh.equals(latest)) {
            return;
        }
        latest = fresh;
        updater.execute(() -> {
            if (!plugins.isEmpty()) {
                ClientAuthUtils.updateSubject(subject, plugins, new HashMap<>(fresh));
            }
            current = fresh;
            notifier.run();
        });
    }

    /** Tells a component that listens, unless {@code told} is still current. Returns what is. */
    Map<String, String> tell(Object component, Map<String, String> told) {
        Map<String, String> now = current;
        if (now != told && component instanceof ICredentialsListener listener) {
            listener.setCredentials(new HashMap<>(now));
        }
        return now;
    }

    void runAsSubject(Runnable body) {
        Subject.doAs(subject, (PrivilegedAction<Void>) () -> {
            body.run();
            return null;
        });
    }
}
