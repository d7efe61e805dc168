package bora.bridge;

import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configuration;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;

/** Sends Log4j's lines, System.out and System.err to the worker's log, in the name of the task at work. */
final class Logs {
    private static final String CONFIGURATION = "log4j.configurationFile";

    private final ConsoleStream out = new ConsoleStream(Engine.LOG_INFO, "stdout: ");
    private final ConsoleStream err = new ConsoleStream(Engine.LOG_WARN, "stderr: ");
    /** Null if the topology has brought another logging library. */
    private final LoggerContext context;
    /** By logger, the level that setLevels replaced; null if it had to add the logger. */
    private final Map<String, Level> replaced = new HashMap<>();

    /**
     * To be made before any class asks for a logger. A Log4j configuration of the user's own is respected.
     */
    Logs() {
        System.setOut(new PrintStream(out, false, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(err, false, StandardCharsets.UTF_8));
        boolean isOurs =
                System.getProperty(CONFIGURATION, System.getProperty("log4j2.configurationFile")) == null;
        if (isOurs) {
            System.setProperty(CONFIGURATION, "classpath:bora/bridge/log4j2.properties");
        }
        context = LogManager.getContext(false) instanceof LoggerContext core ? core : null;
        if (isOurs && context != null) {
            attach();
            // Users' code may have Log4j read its configuration again.
            context.addPropertyChangeListener(change -> attach());
        }
    }

    private void attach() {
        LoggerConfig root = context.getConfiguration().getRootLogger();
        if (root.getAppenders().isEmpty()) {
            Appender appender = new Appender();
            appender.start();
            root.addAppender(appender, null, null);
        }
    }

    /** Loggers that are no longer named get their own levels back. */
    void setLevels(Map<String, String> levels) {
        if (context == null || levels.isEmpty() && replaced.isEmpty()) {
            return;
        }
        Configuration configuration = context.getConfiguration();
        replaced.forEach((name, level) -> {
            if (level == null) {
                configuration.removeLogger(name);
            } else {
                configuration.getLoggerConfig(name).setLevel(level);
            }
        });
        replaced.clear();
        levels.forEach(
                (name, level)
                        -> setLevel(configuration, name.equals("ROOT") ? LogManager.ROOT_LOGGER_NAME : name,
                                Level.toLevel(level, Level.INFO)));
        context.updateLoggers();
    }

    private void setLevel(Configuration configuration, String name, Level level) {
        LoggerConfig nearest = configuration.getLoggerConfig(name);
        if (nearest.getName().equals(name)) {
            replaced.put(name, nearest.getLevel());
            nearest.setLevel(level);
        } else {
            replaced.put(name, null);
            configuration.addLogger(name, new LoggerConfig(name, level, true));
        }
    }

    /** Logs what has been printed without a newline after it. */
    void finish() {
        out.endLines();
        err.endLines();
    }

    private static final class Appender extends AbstractAppender {
        Appender() {
            super("worker", null, null, true, Property.EMPTY_ARRAY);
        }

        @Override
        public void append(LogEvent event) {
            StringWriter text = new StringWriter();
            text.append(event.getLoggerName().isEmpty() ? "ROOT" : event.getLoggerName()).append(": ");
            text.append(event.getMessage().getFormattedMessage());
            if (event.getThrown() != null) {
                event.getThrown().printStackTrace(new PrintWriter(text.append('\n')));
            }
            Engine.log(Owner.current(), nativeLevel(event.getLevel()),
                    text.toString().getBytes(StandardCharsets.UTF_8), true);
        }

        private static int nativeLevel(Level level) {
            return switch (level.getStandardLevel()) {
                case OFF, FATAL, ERROR -> Engine.LOG_ERROR;
                case WARN -> Engine.LOG_WARN;
                case INFO -> Engine.LOG_INFO;
                case DEBUG -> Engine.LOG_DEBUG;
                case TRACE, ALL -> Engine.LOG_TRACE;
            };
        }
    }
}
