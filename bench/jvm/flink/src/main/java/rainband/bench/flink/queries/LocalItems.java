package rainband.bench.flink.queries;

import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.KeyedCoProcessFunction;
import org.apache.flink.util.Collector;
import rainband.bench.workloads.queries.Digest;
import rainband.bench.workloads.queries.Nexmark;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.Nexmark.Kind;
import rainband.bench.workloads.queries.Nexmark.Person;

/** NEXMark's q3: joins (seller, auction) with (id, name, city, state), whichever comes first. */
final class LocalItems
    extends KeyedCoProcessFunction<
        Long,
        Tuple2<Long, Long>,
        Tuple4<Long, String, String, String>,
        Tuple4<String, String, String, Long>> {
  private static final long serialVersionUID = 1;

  private static final TypeInformation<Tuple4<Long, String, String, String>> SELLER =
      Types.TUPLE(Types.LONG, Types.STRING, Types.STRING, Types.STRING);

  private transient ValueState<Tuple4<Long, String, String, String>> seller;
  private transient ListState<Long> waiting;

  static void q3(DataStream<Event> events) {
    FlatMapFunction<Event, Tuple2<Long, Long>> auctions =
        (event, out) -> {
          if (event.kind == Kind.AUCTION && event.auction.category == Nexmark.Q3_CATEGORY) {
            out.collect(Tuple2.of(event.auction.seller, event.auction.id));
          }
        };
    FlatMapFunction<Event, Tuple4<Long, String, String, String>> locals =
        (event, out) -> {
          Person person = event.person;
          if (event.kind == Kind.PERSON && Nexmark.Q3_STATES.contains(person.state)) {
            out.collect(Tuple4.of(person.id, person.name, person.city, person.state));
          }
        };
    // Dropping the bids first spares them the fan-out to both sides.
    var rare = events.filter(event -> event.kind != Kind.BID);
    var items =
        rare.flatMap(auctions, Longs.TWO)
            .connect(rare.flatMap(locals, SELLER))
            .keyBy(auction -> auction.f0, person -> person.f0, Types.LONG)
            .process(
                new LocalItems(),
                Types.TUPLE(Types.STRING, Types.STRING, Types.STRING, Types.LONG));
    DigestSink.drain(
        items, item -> Digest.of(item.f0.length(), item.f1.length(), item.f2.length(), item.f3));
  }

  @Override
  public void open(OpenContext context) {
    seller = getRuntimeContext().getState(new ValueStateDescriptor<>("seller", SELLER));
    waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", Types.LONG));
  }

  @Override
  public void processElement1(
      Tuple2<Long, Long> auction,
      Context context,
      Collector<Tuple4<String, String, String, Long>> out)
      throws Exception {
    var person = seller.value();
    if (person == null) {
      waiting.add(auction.f1);
    } else {
      out.collect(Tuple4.of(person.f1, person.f2, person.f3, auction.f1));
    }
  }

  @Override
  public void processElement2(
      Tuple4<Long, String, String, String> person,
      Context context,
      Collector<Tuple4<String, String, String, Long>> out)
      throws Exception {
    seller.update(person);
    for (Long auction : waiting.get()) {
      out.collect(Tuple4.of(person.f1, person.f2, person.f3, auction));
    }
    waiting.clear();
  }
}
