package rainband.bench.flink.queries;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.function.SerializableSupplier;
import rainband.bench.workloads.queries.Cursor;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.NexmarkEvents;
import rainband.bench.workloads.queries.Readings;
import rainband.bench.workloads.queries.Readings.Reading;

/**
 * The streams that a query can read. Their events are reused, and only reach chained operators,
 * which pick the fields that the query needs into tuples: those serialize faster than POJOs.
 */
record Inputs(StreamExecutionEnvironment environment, long events) {
  DataStream<Event> nexmark() {
    return generate("nexmark", NexmarkEvents::new, events, Types.POJO(Event.class));
  }

  /** The two sides of the join share the events. */
  DataStream<Reading> readings(Readings.Stream stream) {
    long count =
        switch (stream) {
          case LEFT -> events - events / 2;
          case RIGHT -> events / 2;
          default -> events;
        };
    return generate(stream.name(), () -> new Readings(stream), count, Types.POJO(Reading.class));
  }

  private <T> DataStream<T> generate(
      String name, SerializableSupplier<Cursor<T>> cursors, long count, TypeInformation<T> type) {
    return environment.fromSource(
        new GeneratedSource<>(cursors, count), WatermarkStrategy.noWatermarks(), name, type);
  }
}
