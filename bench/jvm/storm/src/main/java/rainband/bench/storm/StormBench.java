package rainband.bench.storm;

import org.apache.storm.LocalCluster;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Program;
import rainband.bench.workloads.Run;

/**
 * W1 and W3 on Storm: in one worker of a local cluster, where tuples are not serialized, or on a
 * real one.
 */
public final class StormBench {
  private StormBench() {}

  public static void main(String[] args) {
    Options options = Options.parse(args, Tuning.TASKS, Tuning::warmUpSeconds);
    Program.reportAndHalt(
        () -> {
          StormTopology topology =
              options.exactlyOnce() ? TridentWordCount.topology(options) : topology(options);
          if (options.workers != null) {
            return RealCluster.measure(options, topology);
          }
          Run run = Run.start(options);
          new LocalCluster().submitTopology("bench", Tuning.of(options), topology);
          return run.measure();
        });
  }

  private static StormTopology topology(Options options) {
    int tasks = options.tasks;
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("source", new TextSpout(options.workload, options.acking()), tasks);
    switch (options.workload) {
      case W1 -> {
        builder.setBolt("split", new Bolts.Split(), tasks).localOrShuffleGrouping("source");
        Fields word = new Fields("word");
        builder.setBolt("count", new Bolts.Count(), tasks).fieldsGrouping("split", word);
        builder.setBolt("sink", new Bolts.CountSink(), tasks).localOrShuffleGrouping("count");
      }
      case W3 -> {
        builder.setBolt("identity", new Bolts.Identity(), tasks).shuffleGrouping("source");
        builder.setBolt("sink", new Bolts.LengthSink(), tasks).shuffleGrouping("identity");
      }
      default -> throw new IllegalArgumentException("Storm runs w1 and w3");
    }
    return builder.createTopology();
  }
}
