package rainband.bench.workloads;

import org.HdrHistogram.Histogram;

/** Tells one source task when to emit and when to stop, and times its acks. */
public final class Pacer {
  /** From {@link #poll}: the next tuple is not due yet. */
  public static final long WAIT = -1;

  /** From {@link #poll}: the run is over. */
  public static final long DONE = -2;

  private static final int EMITTED = 0;
  private static final int ACKED = 1;
  private static final int STOPPED = 2;
  private static final int EXTRA_EMITS = 3;
  private static final long UNTIMED_ID = 0;
  private static final long WARM_UP_BACKLOG_NANOS = 2_000_000;

  final Histogram latencyNanos = new Histogram(3);
  private final Counters counters;
  private final Window window;
  private final double intervalNanos;
  private double due;

  /** An interval of zero means as fast as the engine takes tuples. */
  Pacer(Counters counters, Window window, double intervalNanos) {
    this.counters = counters;
    this.window = window;
    this.intervalNanos = intervalNanos;
  }

  /** Returns {@link #WAIT}, {@link #DONE}, or the message id of a tuple to be emitted now. */
  public long poll() {
    long id = intervalNanos > 0 ? pollSchedule() : window.isClosed() ? DONE : counters.get(EMITTED);
    if (id == DONE) {
      counters.set(STOPPED, 1);
      if (counters.get(EXTRA_EMITS) > 0) {
        counters.addAtomically(EXTRA_EMITS, -1);
        id = UNTIMED_ID;
      }
    }
    if (id >= 0) {
      counters.add(EMITTED, 1);
    }
    return id;
  }

  /** In an open loop the id is the due time, so a late emit counts as latency. */
  private long pollSchedule() {
    long now = Window.now();
    if (now < window.openedAt()) {
      // What a cold engine could not take is not held against it in the window.
      due = Math.max(due, now - WARM_UP_BACKLOG_NANOS);
    }
    long id = (long) due;
    if (id > window.closedAt()) {
      return DONE;
    }
    if (id > now) {
      return WAIT;
    }
    due += intervalNanos;
    return id;
  }

  public void acked(long id) {
    if (intervalNanos > 0 && id >= window.openedAt()) {
      latencyNanos.recordValue(Window.now() - id);
    }
    counters.add(ACKED, 1);
  }

  /** Lets a source that still polls after {@link #DONE} emit a little more. */
  void emitAFewMore() {
    counters.set(EXTRA_EMITS, 64);
  }

  boolean isDone() {
    return counters.get(STOPPED) != 0;
  }

  public long emitted() {
    return counters.get(EMITTED);
  }

  boolean isFullyAcked() {
    return counters.get(ACKED) == emitted();
  }
}
