package rainband.bench.flink;

import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.types.LongValue;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Tally;

/** Tallies running counts and discards them. */
final class TallySink<K> implements Sink<Tuple2<K, LongValue>> {
  private static final long serialVersionUID = 1;

  @Override
  public SinkWriter<Tuple2<K, LongValue>> createWriter(WriterInitContext context) {
    return new Writer<>(Run.newTally());
  }

  private record Writer<K>(Tally tally) implements SinkWriter<Tuple2<K, LongValue>> {
    @Override
    public void write(Tuple2<K, LongValue> counted, Context context) {
      tally.record(counted.f1.getValue());
    }

    @Override
    public void flush(boolean endOfInput) {}

    @Override
    public void close() {}
  }
}
