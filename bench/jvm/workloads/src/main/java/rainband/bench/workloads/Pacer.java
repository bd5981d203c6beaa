package rainband.bench.workloads;

import java.util.concurrent.atomic.AtomicInteger;
import org.HdrHistogram.Histogram;

/** Tells one source task when to emit and when to stop, and times its acks. */
public final class Pacer {
  /** From {@link #poll}: the next tuple is not due yet. */
  public static final long WAIT = -1;

  /** From {@link #poll}: the run is over. */
  public static final long DONE = -2;

  private static final int EMITTED = 0;
  private static final int ACKED = 1;
  private static final long UNTIMED_ID = 0;
  private static final long WARM_UP_BACKLOG_NANOS = 2_000_000;

  final Histogram latencyNanos = new Histogram(3);
  private final Counters counters = new Counters(2);
  private final AtomicInteger extraEmits = new AtomicInteger();
  private final Window window;
  private final double intervalNanos;
  private double due;
  private volatile boolean done;

  /** An interval of zero means as fast as the engine takes tuples. */
  Pacer(Window window, double intervalNanos) {
    this.window = window;
    this.intervalNanos = intervalNanos;
  }

  /** Returns {@link #WAIT}, {@link #DONE}, or the message id of a tuple to be emitted now. */
  public long poll() {
    long id = intervalNanos > 0 ? pollSchedule() : window.isClosed() ? DONE : counters.get(EMITTED);
    if (id == DONE) {
      done = true;
      if (extraEmits.getAndUpdate(left -> Math.max(left - 1, 0)) > 0) {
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
    if (now < window.openedAt) {
      // What a cold engine could not take is not held against it in the window.
      due = Math.max(due, now - WARM_UP_BACKLOG_NANOS);
    }
    long id = (long) due;
    if (id > window.closedAt) {
      return DONE;
    }
    if (id > now) {
      return WAIT;
    }
    due += intervalNanos;
    return id;
  }

  public void acked(long id) {
    if (intervalNanos > 0 && id >= window.openedAt) {
      latencyNanos.recordValue(Window.now() - id);
    }
    counters.add(ACKED, 1);
  }

  /** Lets a source that still polls after {@link #DONE} emit a little more. */
  void emitAFewMore() {
    extraEmits.set(64);
  }

  boolean isDone() {
    return done;
  }

  public long emitted() {
    return counters.get(EMITTED);
  }

  boolean isFullyAcked() {
    return counters.get(ACKED) == emitted();
  }
}
