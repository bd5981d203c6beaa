package rainband.bench.workloads;

/** The span that is measured. Its ends lie in the far future until they are reached. */
final class Window {
  private static final long ORIGIN = System.nanoTime();
  private static final long NOT_YET = Long.MAX_VALUE;

  volatile long openedAt = NOT_YET;
  volatile long closedAt = NOT_YET;

  /** Nanoseconds on the clock that the window and all due times share. */
  static long now() {
    return System.nanoTime() - ORIGIN;
  }

  boolean isClosed() {
    return closedAt != NOT_YET;
  }
}
