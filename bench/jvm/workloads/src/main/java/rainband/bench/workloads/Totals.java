package rainband.bench.workloads;

/** What reaches the sinks: how many tuples, and the sum of the numbers that they carry. */
record Totals(long outputs, long sum) {
  /** The totals of a running count over keys that occur so many times each. */
  static Totals ofRunningCounts(long[] occurrences) {
    long outputs = 0;
    long sum = 0;
    for (long n : occurrences) {
      outputs += n;
      sum += n * (n + 1) / 2;
    }
    return new Totals(outputs, sum);
  }

  Totals plus(Totals other) {
    return new Totals(outputs + other.outputs, sum + other.sum);
  }
}
