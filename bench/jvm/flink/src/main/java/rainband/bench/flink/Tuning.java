package rainband.bench.flink;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Flink's top-rate settings. Try others with {@code -Dflink.KEY=VALUE}. */
final class Tuning {
  static final int TASKS = Runtime.getRuntime().availableProcessors();

  /** The rate is no higher after 10 seconds. */
  static final double WARM_UP_SECONDS = 4;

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
          "rest.bind-address", "localhost");

  private Tuning() {}

  static StreamExecutionEnvironment environment(int tasks) {
    Configuration configuration = Configuration.fromMap(SETTINGS);
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith(OVERRIDE_PREFIX)) {
        configuration.setString(name.substring(OVERRIDE_PREFIX.length()), System.getProperty(name));
      }
    }
    return StreamExecutionEnvironment.createLocalEnvironment(tasks, configuration);
  }
}
