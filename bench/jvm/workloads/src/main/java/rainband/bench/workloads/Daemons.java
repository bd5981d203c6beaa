package rainband.bench.workloads;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The JVMs of a real cluster, on this program's class path. They end when it reports. */
public final class Daemons {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** For one that does none of the workload: its compiler and collector stay off the cores. */
  public static final List<String> MODEST =
      List.of("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

  /** Holds their settings, data and logs. */
  public final Path home;

  public Daemons() throws IOException {
    home = Files.createTempDirectory("cluster");
  }

  /** This program's jar, which finds the engine in {@code lib} beside it. */
  public static Path jar() {
    return Path.of(System.getProperty("java.class.path")).toAbsolutePath();
  }

  /** For one that does the workload: the options that a single JVM gets. */
  public static String workerOptions() {
    return "@" + jar().getParent().resolveSibling("jvm.options");
  }

  public Process start(List<String> javaOptions, Class<?> main, String... arguments)
      throws IOException {
    List<String> command = new ArrayList<>(List.of("java", "-cp", jar().toString()));
    command.add("-Djava.io.tmpdir=" + home);
    command.addAll(javaOptions);
    command.add(main.getName());
    command.addAll(List.of(arguments));
    ProcessBuilder daemon = new ProcessBuilder(command).directory(home.toFile());
    daemon.environment().put(Run.BOARD_VARIABLE, board().toString());
    Redirect log = Redirect.appendTo(home.resolve(main.getSimpleName() + ".log").toFile());
    return daemon.redirectErrorStream(true).redirectOutput(log).start();
  }

  public static void awaitPort(int port) throws IOException, InterruptedException {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (true) {
      try {
        new Socket(InetAddress.getLoopbackAddress(), port).close();
        return;
      } catch (IOException notYet) {
        if (Instant.now().isAfter(deadline)) {
          throw new IOException("nothing listens on port " + port, notYet);
        }
        Thread.sleep(100);
      }
    }
  }

  Path board() {
    return home.resolve("board");
  }
}
