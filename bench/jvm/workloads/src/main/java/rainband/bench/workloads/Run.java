package rainband.bench.workloads;

import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** One measurement: warm-up, window, drain and check. */
public final class Run {
  /** Tells the processes of a cluster where the board is. */
  static final String BOARD_VARIABLE = "BENCH_BOARD";

  private static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** Engines serialize their operators, which find the run again here. */
  private static volatile Run current =
      System.getenv(BOARD_VARIABLE) instanceof String file
          ? new Run(new Options(), Board.in(Path.of(file)))
          : null;

  private final Options options;
  private final Board board;
  private final Window window;
  private final Map<Integer, Pacer> pacers = new ConcurrentHashMap<>();

  private Run(Options options, Board board) {
    this.options = options;
    this.board = board;
    window = new Window(board.window());
  }

  public static Run start(Options options) {
    current = new Run(options, Board.inThisProcess());
    return current;
  }

  public static Run start(Options options, Daemons cluster) {
    return new Run(options, Board.in(cluster.board()));
  }

  public static Pacer pacer(int task) {
    return current.pacerOf(task);
  }

  public static Tally newTally() {
    return new Tally(current.board.newSink()).claimed();
  }

  /** Notes a completed checkpoint or transaction. */
  public static void committed() {
    current.board.noteCommit();
  }

  /**
   * Kills a warm worker, and reports the time until a sink that was made afterwards has a result.
   * These sources replay nothing, so there are no totals to check.
   */
  public String measureRecovery(Callable<?> afterTheKill) throws Exception {
    warmUp();
    List<Tally> before = tallies().toList();
    long killedAt = Window.now();
    ProcessHandle.of(before.getLast().process()).orElseThrow().destroyForcibly();
    afterTheKill.call();
    await(
        "results to flow again",
        () -> tallies().skip(before.size()).anyMatch(tally -> tally.totals().outputs() > 0));
    return "{\"pause_ms\":" + TimeUnit.NANOSECONDS.toMillis(Window.now() - killedAt) + "}";
  }

  /** Follows a submitted job to its end, and returns the JSON report if its totals are right. */
  public String measure() throws InterruptedException {
    long firstResultMillis = warmUp();
    window.open();
    long before = totals().outputs();
    long commitsBefore = board.commits();
    Thread.sleep((long) (options.seconds * 1e3));
    long commitsInWindow = board.commits() - commitsBefore;
    window.close();
    double units = (double) (totals().outputs() - before) / options.workload.outputsPerUnit();
    double perSecond = units * 1e9 / (window.closedAt() - window.openedAt());
    if (options.exactlyOnce() && commitsInWindow == 0) {
      throw new IllegalStateException("no checkpoint or transaction completed in the window");
    }

    drainAndCheck();
    return String.format(
        Locale.ROOT,
        "{\"per_second\":%.0f,\"first_result_ms\":%d,\"commits\":%d%s}",
        perSecond,
        firstResultMillis,
        commitsInWindow,
        options.rate == null ? "" : latencyFields());
  }

  /** Returns the milliseconds from this JVM's start to the first result. */
  private long warmUp() throws InterruptedException {
    await("the first result", () -> totals().outputs() > 0);
    long firstResultMillis = ManagementFactory.getRuntimeMXBean().getUptime();
    Thread.sleep((long) (options.warmUp * 1e3));
    long processes = tallies().mapToLong(Tally::process).distinct().count();
    if (options.workers != null && processes != options.workers) {
      throw new IllegalStateException("the sinks are in " + processes + " processes");
    }
    return firstResultMillis;
  }

  private Pacer pacerOf(int task) {
    double intervalNanos = options.rate == null ? 0 : 1e9 * options.tasks / options.rate;
    return pacers.computeIfAbsent(task, _ -> new Pacer(board.source(task), window, intervalNanos));
  }

  private Stream<Pacer> pacers() {
    return IntStream.range(0, options.tasks).mapToObj(this::pacerOf);
  }

  private Stream<Tally> tallies() {
    return board.sinks().map(Tally::new);
  }

  private void drainAndCheck() throws InterruptedException {
    await("the sources to stop", () -> pacers().allMatch(Pacer::isDone));
    long deadline = Window.now() + PATIENCE_NANOS;
    while (true) {
      Totals expected =
          options.workload.expected(pacers().mapToLong(Pacer::emitted).toArray());
      Totals seen = totalsAtRest();
      boolean acked = !options.acking() || pacers().allMatch(Pacer::isFullyAcked);
      if (seen.equals(expected) && acked) {
        return;
      }
      if (Window.now() > deadline) {
        throw new IllegalStateException(
            "expected " + expected + ", saw " + seen + (acked ? "" : ", and acks are missing"));
      }
      // Storm can leave a part of a batch unflushed until the next emit to the same task. More
      // input frees it, and counts like any other, so a lost or repeated tuple still shows.
      pacers().forEach(Pacer::emitAFewMore);
      totalsAtRest();
    }
  }

  private Totals totalsAtRest() throws InterruptedException {
    Totals earlier;
    do {
      earlier = totals();
      Thread.sleep(100);
    } while (!totals().equals(earlier));
    return earlier;
  }

  private String latencyFields() {
    Histogram nanos = new Histogram(3);
    pacers().forEach(pacer -> nanos.add(pacer.latencyNanos));
    return String.format(
        Locale.ROOT,
        ",\"p50_us\":%.1f,\"p99_us\":%.1f",
        nanos.getValueAtPercentile(50) / 1e3,
        nanos.getValueAtPercentile(99) / 1e3);
  }

  private Totals totals() {
    return tallies().map(Tally::totals).reduce(new Totals(0, 0), Totals::plus);
  }

  private void await(String what, BooleanSupplier happened) throws InterruptedException {
    long deadline = Window.now() + PATIENCE_NANOS;
    while (!happened.getAsBoolean()) {
      if (Window.now() > deadline) {
        throw new IllegalStateException("gave up waiting for " + what + " at " + totals());
      }
      Thread.sleep(5);
    }
  }
}
