package rainband.bench.workloads;

import java.util.concurrent.atomic.AtomicLongArray;

/** A few numbers that one task writes at the cost of a plain store, and any thread may read. */
final class Counters {
  /** Keeps other tasks' counters off these cache lines. */
  private static final int PADDING = 16;

  private final AtomicLongArray cells;

  Counters(int count) {
    cells = new AtomicLongArray(count + 2 * PADDING);
  }

  void add(int counter, long amount) {
    cells.setRelease(PADDING + counter, cells.getPlain(PADDING + counter) + amount);
  }

  long get(int counter) {
    return cells.getAcquire(PADDING + counter);
  }
}
