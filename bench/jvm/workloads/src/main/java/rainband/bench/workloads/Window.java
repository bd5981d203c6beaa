package rainband.bench.workloads;

/** The span that is measured. Its ends lie in the far future until they are reached. */
record Window(Counters ends) {
  private static final long ORIGIN = System.nanoTime();
  private static final int OPENED = 0;
  private static final int CLOSED = 1;

  /** Nanoseconds on the clock that the window and all due times share. */
  static long now() {
    return System.nanoTime() - ORIGIN;
  }

  void open() {
    ends.set(OPENED, now());
  }

  void close() {
    ends.set(CLOSED, now());
  }

  long openedAt() {
    return end(OPENED);
  }

  long closedAt() {
    return end(CLOSED);
  }

  boolean isClosed() {
    return ends.get(CLOSED) != 0;
  }

  private long end(int which) {
    long time = ends.get(which);
    return time == 0 ? Long.MAX_VALUE : time;
  }
}
