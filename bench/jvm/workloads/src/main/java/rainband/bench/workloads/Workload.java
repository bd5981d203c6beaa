package rainband.bench.workloads;

/** Word count, page visits and pass-through. */
public enum Workload {
  W1,
  W2,
  W3;

  /** What the sinks must have seen, worked out without the engine. */
  Totals expected(long[] emittedByTask) {
    return switch (this) {
      case W1 -> Sentences.expected(emittedByTask);
      case W2 -> Visits.expected(emittedByTask);
      case W3 -> Payload.expected(emittedByTask);
    };
  }

  /** A visit reaches the sinks twice, once down each branch. */
  int outputsPerUnit() {
    return this == W2 ? 2 : 1;
  }
}
