package rainband.bench.flink.queries;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.datastream.DataStream;
import rainband.bench.workloads.queries.Digest;

/** Counts outputs, adds up their digests and discards them. */
public record DigestSink<T>(LongOf<T> digest) implements Sink<T> {
  public static <T> void drain(DataStream<T> outputs, LongOf<T> digest) {
    outputs.sinkTo(new DigestSink<>(digest));
  }

  static void drain(DataStream<Tuple4<Long, Long, Long, Long>> outputs) {
    drain(outputs, row -> Digest.of(row.f0, row.f1, row.f2, row.f3));
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return new SinkWriter<>() {
      private long outputs;
      private long checksum;
      private int checkpoints;

      @Override
      public void write(T output, Context context) {
        outputs++;
        checksum += digest.applyAsLong(output);
      }

      @Override
      public void flush(boolean endOfInput) {
        if (endOfInput) {
          Meter.current().sinkEnded(outputs, checksum, checkpoints);
        } else {
          checkpoints++;
        }
      }

      @Override
      public void close() {}
    };
  }
}
