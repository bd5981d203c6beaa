package rainband.bench.workloads;

/** All that a sink task does with a tuple. */
public final class Tally {
  private static final int OUTPUTS = 0;
  private static final int SUM = 1;

  private final Counters counters = new Counters(2);

  Tally() {}

  /** Notes one tuple and the number that it carries. */
  public void record(long value) {
    counters.add(SUM, value);
    counters.add(OUTPUTS, 1);
  }

  Totals totals() {
    return new Totals(counters.get(OUTPUTS), counters.get(SUM));
  }
}
