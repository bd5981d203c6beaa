package rainband.bench.flink.survey;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** What Flink's DataStream API has no operator for. Each keeps a number, and some a map, by key. */
abstract class Keyed<K>
    extends KeyedProcessFunction<K, Tuple2<String, Long>, Tuple2<String, Long>> {
  private static final long serialVersionUID = 1;

  transient ValueState<Long> number;
  transient MapState<Long, Long> map;

  @Override
  public void open(OpenContext context) {
    number = getRuntimeContext().getState(new ValueStateDescriptor<>("number", Types.LONG));
    map = getRuntimeContext().getMapState(new MapStateDescriptor<>("map", Types.LONG, Types.LONG));
  }

  /** Emits each key's number when the input ends. */
  abstract static class Total extends Keyed<String> {
    private static final long serialVersionUID = 1;

    abstract long add(long total, Long value) throws Exception;

    @Override
    public void processElement(
        Tuple2<String, Long> pair, Context context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      Long old = number.value();
      if (old == null) {
        context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
      }
      long total = add(old == null ? 0 : old, pair.f1);
      if (old == null || total != old) {
        number.update(total);
      }
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      out.collect(Tuple2.of(context.getCurrentKey(), number.value()));
    }
  }

  static final class Greatest extends Total {
    private static final long serialVersionUID = 1;

    @Override
    long add(long total, Long value) {
      return Math.max(total, value);
    }
  }

  static final class Uniques extends Total {
    private static final long serialVersionUID = 1;

    @Override
    long add(long total, Long value) throws Exception {
      if (map.contains(value)) {
        return total;
      }
      map.put(value, value);
      return total + 1;
    }
  }

  static final class First extends Keyed<Tuple2<String, Long>> {
    private static final long serialVersionUID = 1;

    @Override
    public void processElement(
        Tuple2<String, Long> pair, Context context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      if (number.value() == null) {
        number.update(0L);
        out.collect(pair);
      }
    }
  }

  static final class Latest extends Keyed<String> {
    private static final long serialVersionUID = 1;

    /** Keeps the look-up from being optimized away. */
    private Long row;

    @Override
    public void processElement(
        Tuple2<String, Long> pair, Context context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      if (pair.f1 % 2 == 0) {
        row = number.value();
        out.collect(pair);
      } else {
        number.update(pair.f1);
      }
    }
  }

  /** {@code sort}, or {@code as-of}. It relies on no two events having the same time. */
  static final class InTimeOrder extends Keyed<String> {
    private static final long serialVersionUID = 1;

    private final boolean joins;

    InTimeOrder(boolean joins) {
      this.joins = joins;
    }

    @Override
    public void processElement(
        Tuple2<String, Long> pair, Context context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      map.put(context.timestamp(), pair.f1);
      context.timerService().registerEventTimeTimer(context.timestamp());
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Tuple2<String, Long>> out)
        throws Exception {
      Long value = map.get(time);
      map.remove(time);
      Long last = number.value();
      if (!joins) {
        out.collect(Tuple2.of(context.getCurrentKey(), last == null ? value : value ^ last));
        number.update(value);
      } else if (value % 2 == 1) {
        number.update(value);
      } else if (last != null) {
        out.collect(Tuple2.of(context.getCurrentKey(), last));
      }
    }
  }
}
