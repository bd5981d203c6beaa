package rainband.bench.flink;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code fill} leaves a checkpoint of so many keys, and {@code restart} times its restore. */
final class Restart {
  /** Hashing all but surely gives every task some of them. */
  private static final int SAMPLES = 64 * Tuning.TASKS;

  private static final int WARM_UP_KEYS = 300_000;
  private static final int WARM_UP_RESTORES = 2;

  private static final class Arguments {
    @Parameters(paramLabel = "fill|restart")
    String command;

    @Option(names = "--keys", required = true)
    long keys;

    @Option(names = "--state", required = true)
    Path state;
  }

  private final MiniCluster cluster;

  private Restart() throws Exception {
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(Tuning.configuration(Map.of()))
                .setNumSlotsPerTaskManager(Tuning.TASKS)
                .withRandomPorts()
                .build());
    cluster.start();
  }

  static String run(String[] args) throws Exception {
    Arguments arguments = CommandLine.populateCommand(new Arguments(), args);
    if (arguments.keys < 1) {
      throw new IllegalArgumentException("--keys must be at least 1");
    }
    Restart restart = new Restart();
    if (arguments.command.equals("fill")) {
      restart.fill(arguments.keys, arguments.state);
      return "{}";
    }
    restart.warmUp();
    double millis = restart.restore(arguments.keys, arguments.state);
    return String.format(Locale.ROOT, "{\"restart_ms\":%.1f}", millis);
  }

  /** Loads and compiles the code of a restore, on a state too small to raise the peak. */
  private void warmUp() throws Exception {
    Path state = Files.createTempDirectory("warm-up");
    fill(WARM_UP_KEYS, state);
    for (int i = 0; i < WARM_UP_RESTORES; i++) {
      restore(WARM_UP_KEYS, state);
    }
    System.gc();
  }

  private void fill(long keys, Path state) throws Exception {
    JobGraph job = CountKeys.job(keys, 1, 1, state);
    CountKeys.submitAndAwait(cluster, job, keys);
    cluster.triggerCheckpoint(job.getJobID()).get();
    cancel(job);
    // Otherwise the write-back would run during a measurement.
    for (Path file : filesIn(state)) {
      try (FileChannel channel = FileChannel.open(file)) {
        channel.force(true);
      }
    }
  }

  /** Milliseconds from submission to the last sample's count. The checkpoint is only read. */
  private double restore(long keys, Path state) throws Exception {
    List<Path> checkpoints =
        filesIn(state).stream().filter(file -> file.endsWith("_metadata")).toList();
    if (checkpoints.size() != 1) {
      throw new IllegalArgumentException(state + " must hold the checkpoint of one fill");
    }
    long samples = Math.min(SAMPLES, keys);
    JobGraph job = CountKeys.job(samples, keys / samples, 2, Files.createTempDirectory("unused"));
    job.setSavepointRestoreSettings(
        SavepointRestoreSettings.forPath(checkpoints.get(0).toUri().toString()));

    long submitted = System.nanoTime();
    CountKeys.submitAndAwait(cluster, job, samples);
    double millis = (System.nanoTime() - submitted) / 1e6;
    cancel(job);
    return millis;
  }

  private void cancel(JobGraph job) throws Exception {
    cluster.cancelJob(job.getJobID()).get();
    cluster.requestJobResult(job.getJobID()).get();
  }

  private static List<Path> filesIn(Path directory) throws IOException {
    try (Stream<Path> paths = Files.walk(directory)) {
      return paths.filter(Files::isRegularFile).toList();
    }
  }
}
