package rainband.bench.workloads;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** One measurement: warm-up, window, drain and check. */
public final class Run {
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** Engines serialize their operators, which find the run again here, in the same JVM. */
  private static volatile Run current;

  private final Options options;
  private final Window window = new Window();
  private final List<Pacer> pacers;
  private final List<Tally> tallies = new CopyOnWriteArrayList<>();
  private final AtomicLong commits = new AtomicLong();

  private Run(Options options) {
    this.options = options;
    double intervalNanos = options.rate == null ? 0 : 1e9 * options.tasks / options.rate;
    pacers = Stream.generate(() -> new Pacer(window, intervalNanos)).limit(options.tasks).toList();
  }

  public static Run start(Options options) {
    current = new Run(options);
    return current;
  }

  public static Pacer pacer(int task) {
    return current.pacers.get(task);
  }

  public static Tally newTally() {
    Tally tally = new Tally();
    current.tallies.add(tally);
    return tally;
  }

  /** Notes a completed checkpoint or transaction. */
  public static void committed() {
    current.commits.incrementAndGet();
  }

  /** Follows a submitted job to its end, and returns the JSON report if its totals are right. */
  public String measure() throws InterruptedException {
    await("the first result", () -> totals().outputs() > 0);
    long firstResultMillis = ManagementFactory.getRuntimeMXBean().getUptime();

    Thread.sleep((long) (options.warmUp * 1e3));
    window.openedAt = Window.now();
    long before = totals().outputs();
    long commitsBefore = commits.get();
    Thread.sleep((long) (options.seconds * 1e3));
    long commitsInWindow = commits.get() - commitsBefore;
    window.closedAt = Window.now();
    double units = (double) (totals().outputs() - before) / options.workload.outputsPerUnit();
    double perSecond = units * 1e9 / (window.closedAt - window.openedAt);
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

  private void drainAndCheck() throws InterruptedException {
    await("the sources to stop", () -> pacers.stream().allMatch(Pacer::isDone));
    long deadline = Window.now() + PATIENCE_NANOS;
    while (true) {
      Totals expected =
          options.workload.expected(pacers.stream().mapToLong(Pacer::emitted).toArray());
      Totals seen = totalsAtRest();
      boolean acked = !options.acking() || pacers.stream().allMatch(Pacer::isFullyAcked);
      if (seen.equals(expected) && acked) {
        return;
      }
      if (Window.now() > deadline) {
        throw new IllegalStateException(
            "expected " + expected + ", saw " + seen + (acked ? "" : ", and acks are missing"));
      }
      // Storm can leave a part of a batch unflushed until the next emit to the same task. More
      // input frees it, and counts like any other, so a lost or repeated tuple still shows.
      pacers.forEach(Pacer::emitAFewMore);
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
    pacers.forEach(pacer -> nanos.add(pacer.latencyNanos));
    return String.format(
        Locale.ROOT,
        ",\"p50_us\":%.1f,\"p99_us\":%.1f",
        nanos.getValueAtPercentile(50) / 1e3,
        nanos.getValueAtPercentile(99) / 1e3);
  }

  private Totals totals() {
    return tallies.stream().map(Tally::totals).reduce(new Totals(0, 0), Totals::plus);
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
