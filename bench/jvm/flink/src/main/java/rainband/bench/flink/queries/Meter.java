package rainband.bench.flink.queries;

import java.util.Locale;

/** Times a job from its first event to the end of its sinks' input, and adds up its outputs. */
public final class Meter {
  /** Flink serializes its operators, which find the meter again here, in the same JVM. */
  private static volatile Meter current;

  private final long submittedNanos = System.nanoTime();
  private long beganNanos = Long.MAX_VALUE;
  private long endedNanos;
  private long outputs;
  private long checksum;
  private int checkpoints;

  private Meter() {}

  public static Meter reset() {
    current = new Meter();
    return current;
  }

  public static Meter current() {
    return current;
  }

  public synchronized void sourceBegan() {
    beganNanos = Math.min(beganNanos, System.nanoTime());
  }

  synchronized void sinkEnded(long itsOutputs, long itsChecksum, int itsCheckpoints) {
    endedNanos = System.nanoTime();
    outputs += itsOutputs;
    checksum += itsChecksum;
    checkpoints = Math.max(checkpoints, itsCheckpoints);
  }

  public synchronized String report(long events) {
    return String.format(
        Locale.ROOT,
        "{\"per_second\":%.0f,\"wall_ms\":%.1f,\"outputs\":%d,\"checksum\":%s,\"checkpoints\":%d}",
        events * 1e9 / (endedNanos - beganNanos),
        (endedNanos - submittedNanos) / 1e6,
        outputs,
        Long.toUnsignedString(checksum),
        checkpoints);
  }
}
