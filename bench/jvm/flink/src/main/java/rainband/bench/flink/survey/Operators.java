package rainband.bench.flink.survey;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.AsyncDataStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import rainband.bench.flink.RunningCount;
import rainband.bench.flink.queries.DigestSink;
import rainband.bench.flink.queries.Windows;
import rainband.bench.workloads.Sentences;

/**
 * The operators of {@code bench/workloads/src/survey}. Before a keyed one, events are cut down to
 * the fields that it needs. Flink has no batches, and no grouping by a partial key, so those cases
 * use the nearest that it has.
 */
final class Operators {
  static final int TASKS = 2;

  private static final int STAGES = 20;
  private static final long WINDOW_MS = 200_000;
  private static final long SLIDE_MS = 40_000;
  private static final long SESSION_GAP_MS = 40_001;
  private static final int WINDOW_EVENTS = 10;
  private static final long JOIN_WINDOW_MS = 40_000;
  private static final Duration WITHIN = Duration.ofMillis(20_000);
  private static final TypeInformation<Tuple2<String, Long>> PAIR =
      Types.TUPLE(Types.STRING, Types.LONG);

  private Operators() {}

  static void add(String operator, DataStream<Tuple4<String, Long, Long, String>> events) {
    switch (operator) {
      case "map" -> drain(stepped(events));
      case "filter" -> drain(events.filter(event -> event.f1 % 2 == 0));
      case "split" -> drain(events.flatMap(Operators::split, Events.TYPE));
      case "route" -> {
        var odd = new OutputTag<>("odd", Events.TYPE);
        var evens = events.process(new Route(odd), Events.TYPE);
        // A union would end the chain of operators.
        drain(evens);
        drain(evens.getSideOutput(odd));
      }
      case "chain" -> {
        for (int stage = 0; stage < STAGES; stage++) {
          events = stepped(events);
        }
        drain(events);
      }
      case "async" ->
          drain(
              AsyncDataStream.<Tuple4<String, Long, Long, String>, Tuple4<String, Long, Long, String>>
                      orderedWait(
                          events,
                          (event, result) -> result.complete(List.of(step(event.copy()))),
                          0,
                          TimeUnit.SECONDS,
                          100)
                  .returns(Events.TYPE));
      case "shuffle" -> regrouped(events.rebalance());
      case "fields", "partial-key" -> regrouped(events.keyBy(event -> event.f0, Types.STRING));
      case "all" -> regrouped(events.broadcast());
      case "global" -> regrouped(events.global());
      case "custom" ->
          regrouped(
              events.<Long>partitionCustom(
                  (value, tasks) -> (int) (value % tasks), event -> event.f1));
      case "count" -> {
        var keys = events.map(event -> event.f0, Types.STRING).keyBy(key -> key, Types.STRING);
        DigestSink.drain(RunningCount.of(keys), counted -> counted.f1.getValue());
      }
      default -> {
        var pairs = events.map(event -> Tuple2.of(event.f0, event.f1), PAIR);
        DigestSink.drain(keyed(operator, pairs), pair -> pair.f1);
      }
    }
  }

  private static DataStream<Tuple2<String, Long>> keyed(
      String operator, DataStream<Tuple2<String, Long>> pairs) {
    return switch (operator) {
      case "total", "batch", "changes" -> byKey(pairs).process(new Keyed.Greatest(), PAIR);
      case "distinct" -> pairs.keyBy(pair -> pair, PAIR).process(new Keyed.First(), PAIR);
      case "uniques" -> byKey(pairs).process(new Keyed.Uniques(), PAIR);
      case "tumbling" -> greatest(pairs, Windows.tumbling(WINDOW_MS));
      case "sliding" -> greatest(pairs, Windows.sliding(WINDOW_MS, SLIDE_MS));
      case "sessions" -> greatest(pairs, Windows.sessions(SESSION_GAP_MS));
      case "calendar" -> greatest(pairs, Windows.tumbling(Duration.ofDays(1).toMillis()));
      case "buffered" ->
          byKey(pairs)
              .window(Windows.tumbling(WINDOW_MS))
              .apply(
                  (key, window, all, out) -> {
                    long best = 0;
                    for (Tuple2<String, Long> pair : all) {
                      best = Math.max(best, pair.f1);
                    }
                    out.collect(Tuple2.of(key, best));
                  },
                  PAIR);
      case "counted" ->
          byKey(pairs.map(pair -> Tuple2.of(pair.f0, 1L), PAIR))
              .countWindow(WINDOW_EVENTS)
              .reduce((a, b) -> Tuple2.of(a.f0, a.f1 + b.f1));
      case "sort" ->
          byKey(pairs.map(pair -> Tuple2.of("", pair.f1), PAIR))
              .process(new Keyed.InTimeOrder(false), PAIR);
      case "as-of" -> byKey(pairs).process(new Keyed.InTimeOrder(true), PAIR);
      case "latest" -> byKey(pairs).process(new Keyed.Latest(), PAIR);
      case "join" ->
          side(pairs, 0)
              .join(side(pairs, 1))
              .where(left -> left.f0, Types.STRING)
              .equalTo(right -> right.f0, Types.STRING)
              .window(Windows.tumbling(JOIN_WINDOW_MS))
              .apply((left, right) -> right, PAIR);
      case "within" ->
          byKey(side(pairs, 0))
              .intervalJoin(byKey(side(pairs, 1)))
              .between(WITHIN.negated(), WITHIN)
              .process(new TakeRight(), PAIR);
      default -> throw new IllegalArgumentException("no operator is named " + operator);
    };
  }

  private static void drain(DataStream<Tuple4<String, Long, Long, String>> events) {
    DigestSink.drain(events, event -> event.f1);
  }

  private static void regrouped(DataStream<Tuple4<String, Long, Long, String>> events) {
    drain(stepped(events).setParallelism(TASKS));
  }

  private static SingleOutputStreamOperator<Tuple4<String, Long, Long, String>> stepped(
      DataStream<Tuple4<String, Long, Long, String>> events) {
    return events.map(Operators::step, Events.TYPE);
  }

  private static Tuple4<String, Long, Long, String> step(Tuple4<String, Long, Long, String> event) {
    event.f1 = (event.f1 * 3 + 1) % Events.VALUES;
    return event;
  }

  private static void split(
      Tuple4<String, Long, Long, String> event, Collector<Tuple4<String, Long, Long, String>> out) {
    Sentences.split(
        event.f3,
        word -> {
          event.f3 = word;
          out.collect(event);
        });
  }

  private static KeyedStream<Tuple2<String, Long>, String> byKey(
      DataStream<Tuple2<String, Long>> pairs) {
    return pairs.keyBy(pair -> pair.f0, Types.STRING);
  }

  private static DataStream<Tuple2<String, Long>> side(
      DataStream<Tuple2<String, Long>> pairs, int parity) {
    return pairs.filter(pair -> pair.f1 % 2 == parity);
  }

  private static DataStream<Tuple2<String, Long>> greatest(
      DataStream<Tuple2<String, Long>> pairs, WindowAssigner<Object, TimeWindow> windows) {
    return byKey(pairs).window(windows).reduce((a, b) -> a.f1 >= b.f1 ? a : b);
  }

  private static final class Route
      extends ProcessFunction<
          Tuple4<String, Long, Long, String>, Tuple4<String, Long, Long, String>> {
    private static final long serialVersionUID = 1;

    private final OutputTag<Tuple4<String, Long, Long, String>> odd;

    Route(OutputTag<Tuple4<String, Long, Long, String>> odd) {
      this.odd = odd;
    }

    @Override
    public void processElement(
        Tuple4<String, Long, Long, String> event,
        Context context,
        Collector<Tuple4<String, Long, Long, String>> out) {
      if (event.f1 % 2 == 0) {
        out.collect(event);
      } else {
        context.output(odd, event);
      }
    }
  }

  private static final class TakeRight
      extends ProcessJoinFunction<
          Tuple2<String, Long>, Tuple2<String, Long>, Tuple2<String, Long>> {
    private static final long serialVersionUID = 1;

    @Override
    public void processElement(
        Tuple2<String, Long> left,
        Tuple2<String, Long> right,
        Context context,
        Collector<Tuple2<String, Long>> out) {
      out.collect(right);
    }
  }
}
