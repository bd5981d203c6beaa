package rainband.bench.flink.queries;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.WindowedStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Keeps the rows that tie for the highest score, as they arrive. */
record Highest<T>(LongOf<T> score) implements AggregateFunction<T, List<T>, List<T>> {
  /** Emits those rows for each key and window. */
  static <T> DataStream<T> of(WindowedStream<T, Long, TimeWindow> windows, LongOf<T> score) {
    TypeInformation<T> row = windows.getInputType();
    return windows.aggregate(new Highest<>(score), new Each<>(), Types.LIST(row), row);
  }

  @Override
  public List<T> createAccumulator() {
    return new ArrayList<>();
  }

  @Override
  public List<T> add(T row, List<T> best) {
    long lead = best.isEmpty() ? 0 : score.applyAsLong(row) - score.applyAsLong(best.get(0));
    if (lead > 0) {
      best.clear();
    }
    if (lead >= 0) {
      best.add(row);
    }
    return best;
  }

  @Override
  public List<T> merge(List<T> best, List<T> other) {
    other.forEach(row -> add(row, best));
    return best;
  }

  @Override
  public List<T> getResult(List<T> best) {
    return best;
  }

  private record Each<T>() implements WindowFunction<List<T>, T, Long, TimeWindow> {
    @Override
    public void apply(Long key, TimeWindow window, Iterable<List<T>> best, Collector<T> out) {
      best.iterator().next().forEach(out::collect);
    }
  }
}
