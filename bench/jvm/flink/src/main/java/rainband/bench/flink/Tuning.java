package rainband.bench.flink;

import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import rainband.bench.workloads.Options;

/** Flink's top-rate settings. Try others with {@code -Dflink.KEY=VALUE}. */
public final class Tuning {
  public static final int TASKS = Runtime.getRuntime().availableProcessors();

  private static final String OVERRIDE_PREFIX = "flink.";

  private static final Map<String, String> SETTINGS =
      Map.of(
          // Chained operators hand records on without copying them.
          "pipeline.object-reuse", "true",
          // State stays on the heap as objects, never serialized.
          "state.backend.type", "hashmap",
          // Falling back to Kryo would be slow, so make it an error.
          "pipeline.generic-types", "false",
          // Fewer, larger network buffers between tasks gain a few percent.
          "taskmanager.memory.segment-size", "256kb",
          // A failure ends the run.
          "restart-strategy.type", "none",
          "rest.bind-address", "localhost");

  private Tuning() {}

  /** Until the rate stops climbing. On a real cluster each JVM compiles for itself. */
  static double warmUpSeconds(Options options) {
    return options.workers == null ? 4 : 40;
  }

  /** A checkpoint every second. Neither unaligned barriers nor compression raise the rate. */
  public static Map<String, String> checkpoints(Path directory) {
    return Map.of(
        "execution.checkpointing.mode", "EXACTLY_ONCE",
        "execution.checkpointing.interval", "1s",
        "execution.checkpointing.dir", directory.toUri().toString(),
        "execution.checkpointing.write-buffer-size", "262144");
  }

  /** Checkpoints on request only, which outlive their job. */
  static Map<String, String> retainedCheckpoints(Path directory) {
    return Map.of(
        "execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION",
        "execution.checkpointing.dir", directory.toUri().toString(),
        // Restores four times as fast as without.
        "execution.checkpointing.snapshot-compression", "true");
  }

  public static StreamExecutionEnvironment environment(int tasks, Map<String, String> more) {
    return StreamExecutionEnvironment.createLocalEnvironment(tasks, configuration(more));
  }

  public static Configuration configuration(Map<String, String> more) {
    Configuration configuration = Configuration.fromMap(SETTINGS);
    more.forEach(configuration::setString);
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith(OVERRIDE_PREFIX)) {
        configuration.setString(name.substring(OVERRIDE_PREFIX.length()), System.getProperty(name));
      }
    }
    return configuration;
  }
}
