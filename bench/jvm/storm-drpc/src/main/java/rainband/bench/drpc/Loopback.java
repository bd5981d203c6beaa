package rainband.bench.drpc;

import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.shade.org.apache.zookeeper.server.NIOServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;

/** A local cluster that only this machine can reach: its own ZooKeeper binds every interface. */
final class Loopback {
  static final String HOST = "127.0.0.1";

  private static final int TICK_MILLIS = 2_000;
  private static final int ANY_NUMBER_OF_CLIENTS = 0;

  private Loopback() {}

  static LocalCluster cluster(Path data) throws Exception {
    NIOServerCnxnFactory zookeeper = new NIOServerCnxnFactory();
    zookeeper.configure(new InetSocketAddress(HOST, 0), ANY_NUMBER_OF_CLIENTS);
    zookeeper.startup(new ZooKeeperServer(data.toFile(), data.toFile(), TICK_MILLIS));
    return new LocalCluster.Builder()
        .withSupervisors(1)
        .withPortsPerSupervisor(1)
        .withDaemonConf(Config.STORM_ZOOKEEPER_SERVERS, List.of(HOST))
        .withDaemonConf(Config.STORM_ZOOKEEPER_PORT, zookeeper.getLocalPort())
        .withDaemonConf(Config.STORM_LOCAL_HOSTNAME, HOST)
        .build();
  }
}
