package rainband.bench.flink;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import rainband.bench.workloads.Daemons;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Run;

/** A standalone session cluster on loopback: a JobManager and TaskManagers, with internal TLS. */
final class RealCluster {
  private static final int REST_PORT = 8081;
  private static final String PASSWORD = "only-for-benchmarks";

  /** Flink's scripts would work the memory out; the heap itself is set in {@code jvm.options}. */
  private static final String SETTINGS =
      """
      jobmanager.rpc.address: localhost
      jobmanager.bind-host: localhost
      rest.address: localhost
      taskmanager.host: localhost
      taskmanager.bind-host: localhost
      taskmanager.cpu.cores: 1
      taskmanager.memory.framework.heap.size: 128mb
      taskmanager.memory.framework.off-heap.size: 128mb
      taskmanager.memory.task.heap.size: 1920mb
      taskmanager.memory.task.off-heap.size: 0b
      taskmanager.memory.managed.size: 128mb
      taskmanager.memory.network.min: 256mb
      taskmanager.memory.network.max: 256mb
      taskmanager.memory.jvm-metaspace.size: 256mb
      taskmanager.memory.jvm-overhead.min: 256mb
      taskmanager.memory.jvm-overhead.max: 256mb
      taskmanager.numberOfTaskSlots: %1$d
      security.ssl.internal.enabled: true
      security.ssl.internal.keystore: %2$s
      security.ssl.internal.truststore: %2$s
      security.ssl.internal.keystore-password: %3$s
      security.ssl.internal.truststore-password: %3$s
      security.ssl.internal.key-password: %3$s
      """;

  /** By default, a dead TaskManager is noticed after two heartbeats that are 10 s apart. */
  private static final Map<String, String> QUICK_RECOVERY =
      Map.of(
          "restart-strategy.type", "fixed-delay",
          "restart-strategy.fixed-delay.attempts", "1000",
          "restart-strategy.fixed-delay.delay", "100ms",
          "heartbeat.interval", "500ms");

  private final Daemons daemons = new Daemons();
  private final Options options;
  private final Configuration configuration;

  RealCluster(Options options, Map<String, String> checkpoints) throws Exception {
    this.options = options;
    configuration = new Configuration();
    String settings = SETTINGS.formatted(options.tasks / options.workers, keystore(), PASSWORD);
    for (String line : settings.lines().toList()) {
      String[] setting = line.split(": ");
      configuration.setString(setting[0], setting[1]);
    }
    configuration.addAll(Tuning.configuration(checkpoints));
    if (options.kill) {
      QUICK_RECOVERY.forEach(configuration::setString);
    }
    Files.write(
        daemons.home.resolve("config.yaml"),
        configuration.toMap().entrySet().stream()
            .map(setting -> setting.getKey() + ": " + setting.getValue())
            .toList());

    start(Daemons.MODEST, StandaloneSessionClusterEntrypoint.class);
    Daemons.awaitPort(REST_PORT);
    for (int worker = 0; worker < options.workers; worker++) {
      startTaskManager();
    }
  }

  StreamExecutionEnvironment environment() {
    return StreamExecutionEnvironment.createRemoteEnvironment("localhost", REST_PORT, configuration)
        .setParallelism(options.tasks);
  }

  /** A killed TaskManager is replaced at once, as a service manager would do. */
  String measure(StreamExecutionEnvironment job) throws Exception {
    Run run = Run.start(options, daemons);
    job.executeAsync();
    return options.kill ? run.measureRecovery(this::startTaskManager) : run.measure();
  }

  private Process startTaskManager() throws IOException {
    return start(List.of(Daemons.workerOptions()), TaskManagerRunner.class);
  }

  private Process start(List<String> javaOptions, Class<?> main) throws IOException {
    return daemons.start(javaOptions, main, "--configDir", daemons.home.toString());
  }

  private Path keystore() throws IOException, InterruptedException {
    String command = "keytool -genkeypair -keyalg RSA -dname CN=localhost -keystore keys -storepass ";
    ProcessBuilder keytool = new ProcessBuilder((command + PASSWORD).split(" "));
    if (keytool.directory(daemons.home.toFile()).start().waitFor() != 0) {
      throw new IOException("keytool failed");
    }
    return daemons.home.resolve("keys");
  }
}
