package rainband.bench.flink.queries;

import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import rainband.bench.workloads.queries.Digest;
import rainband.bench.workloads.queries.Nexmark;
import rainband.bench.workloads.queries.Nexmark.Bid;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.Nexmark.Kind;

/** The NEXMark queries that read only bids. Each filters and projects in a single operator. */
final class BidQueries {
  private BidQueries() {}

  static void q0(DataStream<Event> events) {
    FlatMapFunction<Event, Bid> bids =
        (event, out) -> {
          if (event.kind == Kind.BID) {
            out.collect(event.bid);
          }
        };
    DigestSink.drain(events.flatMap(bids, Types.POJO(Bid.class)), Digest::of);
  }

  static void q1(DataStream<Event> events) {
    FlatMapFunction<Event, Bid> inEuros =
        (event, out) -> {
          if (event.kind == Kind.BID) {
            // Nothing else reads this event, so there is no need for a copy.
            event.bid.price = Nexmark.euros(event.bid.price);
            out.collect(event.bid);
          }
        };
    DigestSink.drain(events.flatMap(inEuros, Types.POJO(Bid.class)), Digest::of);
  }

  static void q2(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple2<Long, Long>> selected =
        (event, out) -> {
          if (event.kind == Kind.BID && event.bid.auction % Nexmark.Q2_DIVISOR == 0) {
            out.collect(Tuple2.of(event.bid.auction, event.bid.price));
          }
        };
    DigestSink.drain(events.flatMap(selected, Longs.TWO), row -> Digest.of(row.f0, row.f1));
  }

  static void q5(DataStream<Event> events) {
    FlatMapFunction<Event, Long> auctions =
        (event, out) -> {
          if (event.kind == Kind.BID) {
            out.collect(event.bid.auction);
          }
        };
    var byAuction =
        events
            .flatMap(auctions, Types.LONG)
            .keyBy(auction -> auction, Types.LONG)
            .window(Windows.sliding(Nexmark.Q5_SIZE_MS, Nexmark.Q5_STEP_MS));
    // A window's counts all carry its last millisecond, and so meet in one step.
    var byWindow =
        WindowSum.of(byAuction, auction -> 1)
            .keyBy(count -> count.f1, Types.LONG)
            .window(Windows.tumbling(Nexmark.Q5_STEP_MS));
    DigestSink.drain(Highest.of(byWindow, count -> count.f3));
  }

  static void q7(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple4<Long, Long, Long, Long>> bids =
        (event, out) -> {
          if (event.kind == Kind.BID) {
            Bid bid = event.bid;
            out.collect(Tuple4.of(bid.auction, bid.bidder, bid.price, bid.time));
          }
        };
    var byShard =
        events
            .flatMap(bids, Longs.FOUR)
            .keyBy(bid -> bid.f0 % Nexmark.Q7_SHARDS, Types.LONG)
            .window(Windows.tumbling(Nexmark.Q7_WINDOW_MS));
    var byWindow =
        Highest.of(byShard, bid -> bid.f2)
            .keyBy(bid -> bid.f3 / Nexmark.Q7_WINDOW_MS, Types.LONG)
            .window(Windows.tumbling(Nexmark.Q7_WINDOW_MS));
    DigestSink.drain(Highest.of(byWindow, bid -> bid.f2));
  }
}
