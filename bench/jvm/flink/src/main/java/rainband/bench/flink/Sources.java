package rainband.bench.flink;

import java.util.function.Supplier;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import rainband.bench.workloads.Pacer;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;
import rainband.bench.workloads.Visits;

/**
 * The sources of W1 and W2, on the older interface: a plain loop, with no split to keep. A failed
 * job is not restarted, so checkpoints leave out their positions.
 */
@SuppressWarnings("deprecation")
final class Sources {
  private Sources() {}

  private abstract static class Generated<T> extends RichParallelSourceFunction<T>
      implements CheckpointListener {
    private static final long serialVersionUID = 1;

    private volatile boolean cancelled;

    abstract Supplier<T> records(int task);

    @Override
    public void run(SourceContext<T> context) {
      Pacer pacer = Run.pacer(task());
      Supplier<T> records = records(task());
      while (!cancelled && pacer.poll() != Pacer.DONE) {
        context.collect(records.get());
      }
    }

    @Override
    public void cancel() {
      cancelled = true;
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      if (task() == 0) {
        Run.committed();
      }
    }

    private int task() {
      return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    }
  }

  static final class OfSentences extends Generated<String> {
    private static final long serialVersionUID = 1;

    @Override
    Supplier<String> records(int task) {
      return new Sentences(task)::next;
    }
  }

  /** Emits (url, user). */
  static final class OfVisits extends Generated<Tuple2<String, Long>> {
    private static final long serialVersionUID = 1;

    @Override
    Supplier<Tuple2<String, Long>> records(int task) {
      Visits visits = new Visits(task);
      Tuple2<String, Long> reused = new Tuple2<>();
      return () -> {
        visits.advance();
        reused.setFields(visits.url(), visits.user());
        return reused;
      };
    }
  }
}
