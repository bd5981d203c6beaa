package rainband.bench.flink.queries;

import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.function.SerializableSupplier;
import rainband.bench.workloads.queries.Cursor;

/**
 * Task p gives the events p, p + tasks and so on. Unlike the older interface, this one takes no
 * lock for each event. A failed job is not restarted, so checkpoints leave out the positions.
 */
public record GeneratedSource<T>(SerializableSupplier<Cursor<T>> cursors, long events)
    implements SplitlessSource<T> {
  /**
   * Each batch ends in a watermark. Event time runs so much faster than the clock that periodic
   * watermarks would leave many windows open, and the state large. Larger batches gain nothing.
   */
  private static final int BATCH = 1_000;

  @Override
  public SourceReader<T, SourceSplit> createReader(SourceReaderContext context) {
    return new Reader<>(
        cursors.get(), context.getIndexOfSubtask(), context.currentParallelism(), events);
  }

  private static final class Reader<T> implements SplitlessSource.Reader<T> {
    private final Cursor<T> cursor;
    private final int tasks;
    private final long events;
    private long next;
    private long latest = Cursor.START;

    Reader(Cursor<T> cursor, int task, int tasks, long events) {
      this.cursor = cursor;
      this.tasks = tasks;
      this.events = events;
      next = task;
    }

    @Override
    public InputStatus pollNext(ReaderOutput<T> output) {
      if (next < tasks) {
        Meter.current().sourceBegan();
      }
      for (long end = Math.min(events, next + (long) BATCH * tasks); next < end; next += tasks) {
        long time = cursor.moveTo(next);
        latest = Math.max(latest, time);
        output.collect(cursor.current(), time);
      }
      // A watermark also rules out its own time.
      output.emitWatermark(new Watermark(latest - cursor.disorder() - 1));
      return next < events ? InputStatus.MORE_AVAILABLE : InputStatus.END_OF_INPUT;
    }
  }
}
