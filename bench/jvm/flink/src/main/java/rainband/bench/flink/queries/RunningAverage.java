package rainband.bench.flink.queries;

import java.io.IOException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;

/** Emits (key, value, count so far, average so far) for every (key, value). */
final class RunningAverage
    extends RichMapFunction<Tuple2<Long, Long>, Tuple4<Long, Long, Long, Long>> {
  private static final long serialVersionUID = 1;

  private transient ValueState<Tuple2<Long, Long>> countAndSum;

  @Override
  public void open(OpenContext context) {
    countAndSum = getRuntimeContext().getState(new ValueStateDescriptor<>("totals", Longs.TWO));
  }

  @Override
  public Tuple4<Long, Long, Long, Long> map(Tuple2<Long, Long> input) throws IOException {
    Tuple2<Long, Long> totals = countAndSum.value();
    if (totals == null) {
      totals = Tuple2.of(0L, 0L);
      countAndSum.update(totals);
    }
    totals.setFields(totals.f0 + 1, totals.f1 + input.f1);
    return Tuple4.of(input.f0, input.f1, totals.f0, totals.f1 / totals.f0);
  }
}
