package rainband.bench.flink.queries;

import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import rainband.bench.workloads.queries.Digest;
import rainband.bench.workloads.queries.Nexmark;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.Nexmark.Kind;

/**
 * NEXMark's q8. Persons come as (id, name) and auctions as (seller, no name), and are folded into
 * (name, has sold) as they arrive; Flink's join would keep every auction until the window ends.
 */
record NewSellers()
    implements AggregateFunction<
        Tuple2<Long, String>, Tuple2<String, Boolean>, Tuple2<String, Boolean>> {
  private static final String NO_NAME = "";

  static void q8(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple2<Long, String>> personsAndSellers =
        (event, out) -> {
          if (event.kind == Kind.PERSON) {
            out.collect(Tuple2.of(event.person.id, event.person.name));
          } else if (event.kind == Kind.AUCTION) {
            out.collect(Tuple2.of(event.auction.seller, NO_NAME));
          }
        };
    WindowFunction<Tuple2<String, Boolean>, Tuple3<Long, String, Long>, Long, TimeWindow> ifBoth =
        (id, window, folded, out) -> {
          Tuple2<String, Boolean> seen = folded.iterator().next();
          if (!seen.f0.equals(NO_NAME) && seen.f1) {
            out.collect(Tuple3.of(id, seen.f0, window.getStart()));
          }
        };
    DataStream<Tuple3<Long, String, Long>> sellers =
        events
            .flatMap(personsAndSellers, Types.TUPLE(Types.LONG, Types.STRING))
            .keyBy(person -> person.f0, Types.LONG)
            .window(Windows.tumbling(Nexmark.Q8_WINDOW_MS))
            .aggregate(
                new NewSellers(),
                ifBoth,
                Types.TUPLE(Types.STRING, Types.BOOLEAN),
                Types.TUPLE(Types.LONG, Types.STRING, Types.LONG));
    DigestSink.drain(sellers, row -> Digest.of(row.f0, row.f1.length(), row.f2));
  }

  @Override
  public Tuple2<String, Boolean> createAccumulator() {
    return Tuple2.of(NO_NAME, false);
  }

  @Override
  public Tuple2<String, Boolean> add(Tuple2<Long, String> input, Tuple2<String, Boolean> seen) {
    if (input.f1.equals(NO_NAME)) {
      seen.f1 = true;
    } else {
      seen.f0 = input.f1;
    }
    return seen;
  }

  @Override
  public Tuple2<String, Boolean> merge(
      Tuple2<String, Boolean> seen, Tuple2<String, Boolean> other) {
    return Tuple2.of(seen.f0.equals(NO_NAME) ? other.f0 : seen.f0, seen.f1 || other.f1);
  }

  @Override
  public Tuple2<String, Boolean> getResult(Tuple2<String, Boolean> seen) {
    return seen;
  }
}
