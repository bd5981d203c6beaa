import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Properties;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.flux.FluxBuilder;
import org.apache.storm.flux.model.ExecutionContext;
import org.apache.storm.flux.model.TopologyDef;
import org.apache.storm.flux.parser.FluxParser;
import org.apache.storm.generated.KillOptions;

/**
 * Runs Flux files on a local Storm cluster, until standard input ends. Each line there names a
 * topology to kill, and the seconds to wait.
 */
public final class RunFlux {
  private RunFlux() {}

  public static void main(String[] files) {
    try {
      LocalCluster cluster = new LocalCluster();
      for (String file : files) {
        TopologyDef flux = FluxParser.parseFile(file, false, true, new Properties(), true);
        Config config = FluxBuilder.buildConfig(flux);
        ExecutionContext context = new ExecutionContext(flux, config);
        cluster.submitTopology(flux.getName(), config, FluxBuilder.buildTopology(context));
      }
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        KillOptions options = new KillOptions();
        options.set_wait_secs(Integer.parseInt(line.split(" ")[1]));
        cluster.killTopologyWithOpts(line.split(" ")[0], options);
      }
    } catch (Exception error) {
      error.printStackTrace();
    } finally {
      // An orderly shutdown takes half a minute.
      Runtime.getRuntime().halt(0);
    }
  }
}
