package rainband.bench.workloads;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/** A few numbers of a {@link Board}. Any thread of any process may read them. */
record Counters(MemorySegment cells) {
  private static final VarHandle CELL = ValueLayout.JAVA_LONG.varHandle();

  /** For a counter that one task writes, at the cost of a plain store. */
  void add(int counter, long amount) {
    set(counter, (long) CELL.get(cells, offset(counter)) + amount);
  }

  /** For a counter that several write. Returns what it was. */
  long addAtomically(int counter, long amount) {
    return (long) CELL.getAndAdd(cells, offset(counter), amount);
  }

  void set(int counter, long value) {
    CELL.setRelease(cells, offset(counter), value);
  }

  long get(int counter) {
    return (long) CELL.getAcquire(cells, offset(counter));
  }

  private static long offset(int counter) {
    return (long) counter * Long.BYTES;
  }
}
