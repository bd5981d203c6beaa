import java.util.Properties;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.flux.FluxBuilder;
import org.apache.storm.flux.model.ExecutionContext;
import org.apache.storm.flux.model.TopologyDef;
import org.apache.storm.flux.parser.FluxParser;

/** Runs Flux files on a local Storm cluster, until standard input ends. */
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
      System.in.readAllBytes();
    } catch (Exception error) {
      error.printStackTrace();
    } finally {
      // An orderly shutdown takes half a minute.
      Runtime.getRuntime().halt(0);
    }
  }
}
