package rainband.bench.workloads;

import java.nio.file.Path;
import java.util.function.ToDoubleFunction;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** The command line that every engine's program takes. */
public final class Options {
  /** Nothing, tuple trees, or checkpoints and transactions. */
  public enum Guarantee {
    AT_MOST_ONCE,
    AT_LEAST_ONCE,
    EXACTLY_ONCE;

    @Override
    public String toString() {
      return name().replace('_', '-');
    }
  }

  @Parameters(paramLabel = "w1|w2|w3")
  public Workload workload;

  @Option(names = "--guarantee", description = "at-most-once, at-least-once or exactly-once")
  public Guarantee guarantee = Guarantee.AT_MOST_ONCE;

  @Option(names = "--seconds", description = "Length of the measuring window")
  public double seconds = 3;

  @Option(names = "--warm-up", description = "Seconds from the first result to the window")
  public Double warmUp;

  @Option(names = "--tasks", description = "Tasks per stage")
  public int tasks;

  @Option(names = "--rate", description = "Run open loop at so many spout tuples a second in all")
  public Double rate;

  @Option(names = "--state", description = "Directory for checkpoints")
  public Path state;

  @Option(names = "--workers", description = "Run on a real cluster, in so many processes")
  public Integer workers;

  @Option(names = "--kill", description = "Time the recovery from a killed worker")
  public boolean kill;

  /** Parses the arguments, or prints the usage and exits. */
  public static Options parse(
      String[] args, int defaultTasks, ToDoubleFunction<Options> defaultWarmUp) {
    Options options = new Options();
    options.tasks = defaultTasks;
    CommandLine line = new CommandLine(options).setCaseInsensitiveEnumValuesAllowed(true);
    try {
      line.parseArgs(args);
      if (options.rate != null && !options.acking()) {
        throw new ParameterException(line, "--rate needs --guarantee at-least-once");
      }
      if (options.workers == null ? options.kill : options.rate != null) {
        throw new ParameterException(line, "--kill is for a cluster, and --rate is not");
      }
    } catch (ParameterException wrong) {
      System.err.println(wrong.getMessage());
      line.usage(System.err);
      System.exit(2);
    }
    if (options.workers != null && !line.getParseResult().hasMatchedOption("--tasks")) {
      options.tasks = Math.ceilDiv(options.tasks, options.workers) * options.workers;
    }
    if (options.warmUp == null) {
      options.warmUp = defaultWarmUp.applyAsDouble(options);
    }
    return options;
  }

  public boolean acking() {
    return guarantee == Guarantee.AT_LEAST_ONCE;
  }

  public boolean exactlyOnce() {
    return guarantee == Guarantee.EXACTLY_ONCE;
  }
}
