package rainband.bench.storm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.storm.StormSubmitter;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.daemon.supervisor.Supervisor;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;
import org.apache.storm.zookeeper.Zookeeper;
import rainband.bench.workloads.Daemons;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Run;

/**
 * ZooKeeper, Nimbus and a supervisor, which starts the workers. They listen on every address, on
 * Storm's usual ports, so run this in a network namespace.
 */
final class RealCluster {
  private static final int ZOOKEEPER_PORT = 2181;
  private static final int NIMBUS_PORT = 6627;
  private static final int FIRST_WORKER_PORT = 6700;

  private RealCluster() {}

  static String measure(Options options, StormTopology topology) throws Exception {
    Daemons daemons = new Daemons();
    install(daemons.home, options.workers);
    List<String> java = new ArrayList<>(Daemons.MODEST);
    java.add("-Dstorm.home=" + daemons.home);
    java.add("-Dstorm.conf.file=" + daemons.home.resolve("storm.yaml"));
    Zookeeper.mkInprocessZookeeper(daemons.home.resolve("zookeeper").toString(), ZOOKEEPER_PORT);
    daemons.start(java, Nimbus.class);
    daemons.start(java, Supervisor.class);
    Daemons.awaitPort(NIMBUS_PORT);

    Run run = Run.start(options, daemons);
    System.setProperty("storm.jar", Daemons.jar().toString());
    awaitSupervisor();
    StormSubmitter.submitTopology("bench", Tuning.of(options), topology);
    return options.kill ? run.measureRecovery(() -> null) : run.measure();
  }

  /** Lays out what the supervisor expects of Storm's distribution. */
  private static void install(Path home, int workers) throws IOException {
    Files.createSymbolicLink(home.resolve("lib-worker"), Daemons.jar().resolveSibling("lib"));
    Files.writeString(
        Files.createDirectory(home.resolve("log4j2")).resolve("worker.xml"),
        """
        <Configuration>
          <Appenders><File name="log" fileName="%s"/></Appenders>
          <Loggers><Root level="warn"><AppenderRef ref="log"/></Root></Loggers>
        </Configuration>
        """
            .formatted(home.resolve("Worker.log")));
    Files.writeString(
        home.resolve("storm.yaml"),
        """
        storm.local.hostname: localhost
        supervisor.slots.ports: %s
        worker.childopts: "%s"
        """
            .formatted(
                IntStream.range(FIRST_WORKER_PORT, FIRST_WORKER_PORT + workers).boxed().toList(),
                Daemons.workerOptions()));
  }

  private static void awaitSupervisor() throws Exception {
    try (NimbusClient nimbus = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
      for (int tries = 600; nimbus.getClient().getClusterInfo().get_supervisors_size() == 0; ) {
        if (--tries == 0) {
          throw new IllegalStateException("the supervisor does not join");
        }
        Thread.sleep(100);
      }
    }
  }
}
