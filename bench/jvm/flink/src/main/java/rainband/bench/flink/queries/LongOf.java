package rainband.bench.flink.queries;

import java.io.Serializable;
import java.util.function.ToLongFunction;

/** Finds a number in a record, and can be shipped with an operator. */
public interface LongOf<T> extends ToLongFunction<T>, Serializable {}
