package rainband.bench.flink;

import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import rainband.bench.flink.queries.QueryBench;
import rainband.bench.flink.survey.Survey;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Program;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;

/**
 * W1, W2, {@code weblog}, {@code fill}, {@code restart}, {@code query}, {@code survey} and
 * {@code count} on a mini-cluster; W1 and W2 also on a real one.
 */
@SuppressWarnings("deprecation") // See Sources.
public final class FlinkBench {
  private FlinkBench() {}

  public static void main(String[] args) {
    if (args.length == 2 && args[0].equals("weblog")) {
      Program.reportAndHalt(() -> Weblog.measure(Path.of(args[1])));
    } else if (args.length > 0 && args[0].matches("fill|restart")) {
      Program.reportAndHalt(() -> Restart.run(args));
    } else if (args.length > 0 && args[0].equals("query")) {
      Program.reportAndHalt(() -> QueryBench.run(args));
    } else if (args.length == 1 && args[0].equals("survey")) {
      Program.reportAndHalt(Survey::serve);
    } else if (args.length == 5 && args[0].equals("count")) {
      Program.reportAndHalt(() -> KafkaCount.serve(args[1], args[2], args[3], Path.of(args[4])));
    } else {
      Options options = Options.parse(args, Tuning.TASKS, Tuning::warmUpSeconds);
      Program.reportAndHalt(() -> measure(options));
    }
  }

  private static String measure(Options options) throws Exception {
    if (options.acking()) {
      throw new IllegalArgumentException("Flink runs at-most-once and exactly-once");
    }
    if (options.exactlyOnce() && options.state == null) {
      throw new IllegalArgumentException("exactly-once needs --state DIR");
    }
    Map<String, String> checkpoints =
        options.exactlyOnce() ? Tuning.checkpoints(options.state) : Map.of();
    if (options.workers != null) {
      RealCluster cluster = new RealCluster(options, checkpoints);
      return cluster.measure(withWorkload(cluster.environment(), options));
    }
    Run run = Run.start(options);
    withWorkload(Tuning.environment(options.tasks, checkpoints), options).executeAsync();
    return run.measure();
  }

  private static StreamExecutionEnvironment withWorkload(
      StreamExecutionEnvironment environment, Options options) {
    switch (options.workload) {
      case W1 -> wordCount(environment);
      case W2 -> pageVisits(environment);
      default -> throw new IllegalArgumentException("of the workloads, Flink runs w1 and w2");
    }
    return environment;
  }

  private static void wordCount(StreamExecutionEnvironment environment) {
    DataStream<String> words =
        environment
            .addSource(new Sources.OfSentences())
            .flatMap(
                (String sentence, Collector<String> out) -> Sentences.split(sentence, out::collect),
                Types.STRING);
    RunningCount.of(words.keyBy(word -> word, Types.STRING)).sinkTo(new TallySink<>());
  }

  private static void pageVisits(StreamExecutionEnvironment environment) {
    var visits = environment.addSource(new Sources.OfVisits());
    RunningCount.of(visits.keyBy(visit -> visit.f0, Types.STRING)).sinkTo(new TallySink<>());
    RunningCount.of(visits.keyBy(visit -> visit.f1, Types.LONG)).sinkTo(new TallySink<>());
  }
}
