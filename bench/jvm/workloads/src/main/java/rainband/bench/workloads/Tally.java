package rainband.bench.workloads;

/** All that a sink task does with a tuple. */
public final class Tally {
  private static final int OUTPUTS = 0;
  private static final int SUM = 1;
  private static final int PROCESS = 2;

  private final Counters counters;

  Tally(Counters counters) {
    this.counters = counters;
  }

  /** Notes that it is this process that keeps it. */
  Tally claimed() {
    counters.set(PROCESS, ProcessHandle.current().pid());
    return this;
  }

  long process() {
    return counters.get(PROCESS);
  }

  /** Notes one tuple and the number that it carries. */
  public void record(long value) {
    counters.add(SUM, value);
    counters.add(OUTPUTS, 1);
  }

  Totals totals() {
    return new Totals(counters.get(OUTPUTS), counters.get(SUM));
  }
}
