package rainband.bench.flink;

import java.io.IOException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.types.LongValue;
import org.apache.flink.util.Collector;

/** Emits (key, count so far) for every input. */
public final class RunningCount<K, T> extends KeyedProcessFunction<K, T, Tuple2<K, LongValue>> {
  private static final long serialVersionUID = 1;

  private final Tuple2<K, LongValue> reused = new Tuple2<>();
  private transient ValueState<LongValue> state;

  public static <K, T> DataStream<Tuple2<K, LongValue>> of(KeyedStream<T, K> keyed) {
    return keyed.process(
        new RunningCount<>(), Types.TUPLE(keyed.getKeyType(), Types.VALUE(LongValue.class)));
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("count", LongValue.class));
  }

  @Override
  public void processElement(T input, Context context, Collector<Tuple2<K, LongValue>> out)
      throws IOException {
    LongValue count = state.value();
    if (count == null) {
      count = new LongValue();
      state.update(count);
    }
    // Heap state hands out the stored object, so changing it in place saves a second look-up.
    count.setValue(count.getValue() + 1);
    reused.setFields(context.getCurrentKey(), count);
    out.collect(reused);
  }
}
