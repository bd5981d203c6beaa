package rainband.bench.flink.queries;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.util.Collector;
import rainband.bench.workloads.queries.Digest;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.Nexmark.Kind;

/**
 * NEXMark's q4. Takes auctions as (id, category, expires) and bids as (auction, price), and emits
 * (category, winning price) when an auction expires.
 */
final class WinningBids
    extends KeyedCoProcessFunction<
        Long, Tuple3<Long, Long, Long>, Tuple2<Long, Long>, Tuple2<Long, Long>> {
  private static final long serialVersionUID = 1;

  /** The waiting bids of so long a time share a timer. */
  private static final long SWEEP_MS = 1_000;

  /** An auction that has not expired. Public, for Flink to take it as a POJO. */
  public static final class Open {
    public long category;
    public long opened;
    public long expires;

    /** Zero until there is a bid. */
    public long best;

    void offer(long time, long price) {
      if (opened <= time && time <= expires) {
        best = Math.max(best, price);
      }
    }
  }

  private transient ValueState<Open> open;

  /** The (time, price) of bids whose auction may yet arrive from another partition. */
  private transient ListState<Tuple2<Long, Long>> waiting;

  static void q4(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple3<Long, Long, Long>> auctions =
        (event, out) -> {
          if (event.kind == Kind.AUCTION) {
            out.collect(Tuple3.of(event.auction.id, event.auction.category, event.auction.expires));
          }
        };
    FlatMapFunction<Event, Tuple2<Long, Long>> bids =
        (event, out) -> {
          if (event.kind == Kind.BID) {
            out.collect(Tuple2.of(event.bid.auction, event.bid.price));
          }
        };
    var averages =
        events
            .flatMap(auctions, Longs.THREE)
            .connect(events.flatMap(bids, Longs.TWO))
            .keyBy(auction -> auction.f0, bid -> bid.f0, Types.LONG)
            .process(new WinningBids(), Longs.TWO)
            .keyBy(winner -> winner.f0, Types.LONG)
            .map(new RunningAverage(), Longs.FOUR);
    // The order of the winners decides the averages, and which count goes with which price.
    DigestSink.drain(averages, row -> Digest.of(row.f0, row.f1) + Digest.of(row.f2, row.f0));
  }

  @Override
  public void open(OpenContext context) {
    open = getRuntimeContext().getState(new ValueStateDescriptor<>("open", Types.POJO(Open.class)));
    waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Longs.TWO));
  }

  @Override
  public void processElement1(
      Tuple3<Long, Long, Long> input, Context context, Collector<Tuple2<Long, Long>> out)
      throws Exception {
    Open auction = new Open();
    auction.category = input.f1;
    auction.opened = context.timestamp();
    auction.expires = input.f2;
    waiting.get().forEach(bid -> auction.offer(bid.f0, bid.f1));
    waiting.clear();
    open.update(auction);
    context.timerService().registerEventTimeTimer(auction.expires);
  }

  @Override
  public void processElement2(
      Tuple2<Long, Long> bid, Context context, Collector<Tuple2<Long, Long>> out) throws Exception {
    long time = context.timestamp();
    Open auction = open.value();
    if (auction != null) {
      // Heap state hands out the stored object, so changing it in place saves a second look-up.
      auction.offer(time, bid.f1);
    } else {
      waiting.add(Tuple2.of(time, bid.f1));
      context.timerService().registerEventTimeTimer(time - time % SWEEP_MS + SWEEP_MS);
    }
  }

  @Override
  public void onTimer(long time, OnTimerContext context, Collector<Tuple2<Long, Long>> out)
      throws Exception {
    Open auction = open.value();
    if (auction == null) {
      dropWaitingUpTo(time);
    } else if (auction.expires == time) {
      open.clear();
      if (auction.best > 0) {
        out.collect(Tuple2.of(auction.category, auction.best));
      }
    }
  }

  /** An auction that is still to come opens after the watermark, too late for these bids. */
  private void dropWaitingUpTo(long time) throws Exception {
    List<Tuple2<Long, Long>> later = new ArrayList<>();
    for (var bid : waiting.get()) {
      if (bid.f0 > time) {
        later.add(bid);
      }
    }
    waiting.update(later);
  }
}
