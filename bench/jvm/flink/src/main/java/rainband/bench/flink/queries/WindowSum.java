package rainband.bench.flink.queries;

import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.WindowedStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.types.LongValue;
import org.apache.flink.util.Collector;

/** Adds up a number from each input as it arrives, in an accumulator that is changed in place. */
record WindowSum<T>(LongOf<T> term) implements AggregateFunction<T, LongValue, LongValue> {
  /** Emits (key, start, end, sum) for each key and window. */
  static <T> DataStream<Tuple4<Long, Long, Long, Long>> of(
      WindowedStream<T, Long, TimeWindow> windows, LongOf<T> term) {
    TypeInformation<LongValue> sum = Types.VALUE(LongValue.class);
    return windows.aggregate(new WindowSum<>(term), new Label(), sum, Longs.FOUR);
  }

  @Override
  public LongValue createAccumulator() {
    return new LongValue();
  }

  @Override
  public LongValue add(T input, LongValue sum) {
    sum.setValue(sum.getValue() + term.applyAsLong(input));
    return sum;
  }

  @Override
  public LongValue merge(LongValue sum, LongValue other) {
    sum.setValue(sum.getValue() + other.getValue());
    return sum;
  }

  @Override
  public LongValue getResult(LongValue sum) {
    return sum;
  }

  private record Label()
      implements WindowFunction<LongValue, Tuple4<Long, Long, Long, Long>, Long, TimeWindow> {
    @Override
    public void apply(
        Long key,
        TimeWindow window,
        Iterable<LongValue> sum,
        Collector<Tuple4<Long, Long, Long, Long>> out) {
      out.collect(
          Tuple4.of(key, window.getStart(), window.getEnd(), sum.iterator().next().getValue()));
    }
  }
}
