package rainband.bench.flink.queries;

import java.nio.file.Path;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import rainband.bench.flink.Tuning;

/** {@code query NAME --events N --state DIR}: times one query, exactly once, in a warm JVM. */
public final class QueryBench {
  /** The warm-up is the same job on this share of the events. Twice as many gain nothing. */
  private static final double WARM_UP_SHARE = 0.6;

  private static final class Arguments {
    @Parameters(index = "0", paramLabel = "query")
    String command;

    @Parameters(index = "1", paramLabel = "NAME")
    String query;

    @Option(names = "--events", required = true)
    long events;

    @Option(names = "--state", required = true)
    Path state;
  }

  private QueryBench() {}

  public static String run(String[] args) throws Exception {
    Arguments arguments = CommandLine.populateCommand(new Arguments(), args);
    if (arguments.events < 1) {
      throw new IllegalArgumentException("--events must be at least 1");
    }
    execute(arguments.query, (long) (arguments.events * WARM_UP_SHARE), arguments.state);
    // The timed run should not pay for the warm-up's garbage.
    System.gc();
    return execute(arguments.query, arguments.events, arguments.state).report(arguments.events);
  }

  private static Meter execute(String query, long events, Path state) throws Exception {
    var environment = Tuning.environment(Tuning.TASKS, Tuning.checkpoints(state));
    Inputs inputs = new Inputs(environment, events);
    switch (query) {
      case "sliding" -> ReadingQueries.sliding(inputs);
      case "sessions" -> ReadingQueries.sessions(inputs);
      case "join" -> ReadingQueries.join(inputs);
      case "q0" -> BidQueries.q0(inputs.nexmark());
      case "q1" -> BidQueries.q1(inputs.nexmark());
      case "q2" -> BidQueries.q2(inputs.nexmark());
      case "q3" -> LocalItems.q3(inputs.nexmark());
      case "q4" -> WinningBids.q4(inputs.nexmark());
      case "q5" -> BidQueries.q5(inputs.nexmark());
      case "q7" -> BidQueries.q7(inputs.nexmark());
      case "q8" -> NewSellers.q8(inputs.nexmark());
      default -> throw new IllegalArgumentException("no query is named " + query);
    }
    Meter meter = Meter.reset();
    environment.execute();
    return meter;
  }
}
