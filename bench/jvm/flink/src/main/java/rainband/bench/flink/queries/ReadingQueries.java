package rainband.bench.flink.queries;

import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import rainband.bench.workloads.queries.Digest;
import rainband.bench.workloads.queries.Readings;

/** A sliding window, session windows and a windowed join. */
final class ReadingQueries {
  private static final SlidingEventTimeWindows SLIDING =
      Windows.sliding(Readings.SLIDING_SIZE_MS, Readings.SLIDING_STEP_MS);

  private ReadingQueries() {}

  static void sliding(Inputs inputs) {
    DigestSink.drain(WindowSum.of(valuesByKey(inputs).window(SLIDING), pair -> pair.f1));
  }

  static void sessions(Inputs inputs) {
    var sessions =
        inputs
            .readings(Readings.Stream.SESSIONS)
            .map(reading -> reading.key, Types.LONG)
            .keyBy(key -> key, Types.LONG)
            .window(Windows.sessions(Readings.SESSION_GAP_MS));
    DigestSink.drain(WindowSum.of(sessions, key -> 1));
  }

  static void join(Inputs inputs) {
    var matches =
        side(inputs, Readings.Stream.LEFT)
            .join(side(inputs, Readings.Stream.RIGHT))
            .where(left -> left.f0, Types.LONG)
            .equalTo(right -> right.f0, Types.LONG)
            .window(Windows.tumbling(Readings.JOIN_WINDOW_MS))
            .apply(
                (left, right) -> Tuple5.of(left.f0, left.f1, left.f2, right.f1, right.f2),
                Longs.FIVE);
    DigestSink.drain(matches, row -> Digest.of(row.f0, row.f1, row.f2, row.f3, row.f4));
  }

  private static KeyedStream<Tuple2<Long, Long>, Long> valuesByKey(Inputs inputs) {
    return inputs
        .readings(Readings.Stream.SLIDING)
        .map(reading -> Tuple2.of(reading.key, reading.value), Longs.TWO)
        .keyBy(pair -> pair.f0, Types.LONG);
  }

  private static DataStream<Tuple3<Long, Long, Long>> side(Inputs inputs, Readings.Stream stream) {
    return inputs
        .readings(stream)
        .map(reading -> Tuple3.of(reading.key, reading.value, reading.time), Longs.THREE);
  }
}
