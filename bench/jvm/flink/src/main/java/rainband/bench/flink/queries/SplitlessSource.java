package rainband.bench.flink.queries;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** The empty parts of a source whose readers know their share of the input without being told. */
interface SplitlessSource<T> extends Source<T, SourceSplit, Void> {
  @Override
  default Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  default SplitEnumerator<SourceSplit, Void> createEnumerator(
      SplitEnumeratorContext<SourceSplit> context) {
    return new Enumerator();
  }

  @Override
  default SplitEnumerator<SourceSplit, Void> restoreEnumerator(
      SplitEnumeratorContext<SourceSplit> context, Void checkpoint) {
    throw new UnsupportedOperationException("checkpoints leave out the positions");
  }

  @Override
  default SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
    return new NoBytes<>();
  }

  @Override
  default SimpleVersionedSerializer<Void> getEnumeratorCheckpointSerializer() {
    return new NoBytes<>();
  }

  /** Always has input, until it ends. */
  interface Reader<T> extends SourceReader<T, SourceSplit> {
    @Override
    default void start() {}

    @Override
    default List<SourceSplit> snapshotState(long checkpoint) {
      return List.of();
    }

    @Override
    default CompletableFuture<Void> isAvailable() {
      return CompletableFuture.completedFuture(null);
    }

    @Override
    default void addSplits(List<SourceSplit> splits) {}

    @Override
    default void notifyNoMoreSplits() {}

    @Override
    default void close() {}
  }

  final class Enumerator implements SplitEnumerator<SourceSplit, Void> {
    @Override
    public void start() {}

    @Override
    public void handleSplitRequest(int task, String host) {}

    @Override
    public void addSplitsBack(List<SourceSplit> splits, int task) {}

    @Override
    public void addReader(int task) {}

    @Override
    public Void snapshotState(long checkpoint) {
      return null;
    }

    @Override
    public void close() {}
  }

  final class NoBytes<E> implements SimpleVersionedSerializer<E> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(E nothing) {
      return new byte[0];
    }

    @Override
    public E deserialize(int version, byte[] bytes) {
      return null;
    }
  }
}
