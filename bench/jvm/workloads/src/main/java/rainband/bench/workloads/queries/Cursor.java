package rainband.bench.workloads.queries;

/** One source task's view of a stream whose events are a pure function of their numbers. */
public interface Cursor<T> {
  /** The time at which every stream begins, in milliseconds: a whole minute in 2023. */
  long START = 1_700_000_040_000L;

  /** Overwrites the current event with that of this number, and returns its time. */
  long moveTo(long number);

  /** The same object each time. */
  T current();

  /** No event is more milliseconds than this behind one before it. */
  long disorder();
}
