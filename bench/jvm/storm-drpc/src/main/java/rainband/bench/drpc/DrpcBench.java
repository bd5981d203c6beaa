package rainband.bench.drpc;

import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.storm.LocalCluster;
import org.apache.storm.LocalDRPC;
import org.apache.storm.utils.Utils;

/**
 * Serves one DRPC function from one worker of a local cluster. Prints {@code ready ADDRESS} once
 * calls are answered, and runs until standard input closes.
 */
public final class DrpcBench {
  private DrpcBench() {}

  public static void main(String[] args) throws Exception {
    if (args.length != 1 || !(args[0].equals(Exclaim.NAME) || args[0].equals(Words.NAME))) {
      System.err.println("expected one argument: exclaim or words");
      System.exit(2);
    }
    // Storm makes its directories wherever this property points at the time.
    Path scratch = Files.createTempDirectory("storm-drpc");
    System.setProperty("java.io.tmpdir", scratch.toString());
    int status = 1;
    try {
      serve(args[0], scratch);
      status = 0;
    } catch (Exception | Error failure) {
      failure.printStackTrace();
    }
    try {
      Utils.forceDelete(scratch.toString());
    } finally {
      Runtime.getRuntime().halt(status);
    }
  }

  private static void serve(String function, Path scratch) throws Exception {
    boolean words = function.equals(Words.NAME);
    LocalDRPC server = new LocalDRPC();
    LocalCluster cluster = Loopback.cluster(scratch.resolve("zookeeper"));
    cluster.submitTopology(
        function, Tuning.of(words), words ? Words.topology(server) : Exclaim.topology(server));
    // A call waits for the worker; the counts then wait for the first batch.
    while (server.execute(function, "w0").equals("[[0]]")) {
      Thread.sleep(50);
    }
    System.out.println("ready " + Loopback.HOST + ":" + HttpFront.start(server, function));
    System.in.transferTo(OutputStream.nullOutputStream());
    // A running worker would write its heartbeats into the deleted directory.
    cluster.close();
  }
}
