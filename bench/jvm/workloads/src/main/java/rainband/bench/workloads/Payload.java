package rainband.bench.workloads;

import java.util.Arrays;

/** W3: the one string that every tuple carries. The sink tallies its length. */
public final class Payload {
  public static final String TEXT = new SplitMix64(0).letters(100);

  private Payload() {}

  static Totals expected(long[] emittedByTask) {
    long emitted = Arrays.stream(emittedByTask).sum();
    return new Totals(emitted, emitted * TEXT.length());
  }
}
