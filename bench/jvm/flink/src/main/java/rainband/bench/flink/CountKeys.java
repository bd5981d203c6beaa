package rainband.bench.flink;

import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.types.LongValue;
import org.apache.flink.util.Collector;

/** The job of {@link Restart}: counts some keys once each, and checks the counts. */
@SuppressWarnings("deprecation") // See Sources.
final class CountKeys {
  /** Flink serializes its operators, which find the latch again here, in the same JVM. */
  private static volatile CountDownLatch unchecked;

  private CountKeys() {}

  /** Sends so many multiples of the stride, and fails unless each reaches the expected count. */
  static JobGraph job(long keys, long stride, long expected, Path checkpoints) {
    StreamExecutionEnvironment environment =
        Tuning.environment(Tuning.TASKS, Tuning.retainedCheckpoints(checkpoints));
    var keyed = environment.addSource(new Keys(keys, stride)).keyBy(key -> key, Types.LONG);
    RunningCount.of(keyed).flatMap(new Check(expected));
    return environment.getStreamGraph().getJobGraph();
  }

  /** Returns when so many counts have passed the check. The job runs on. */
  static void submitAndAwait(MiniCluster cluster, JobGraph job, long keys) throws Exception {
    unchecked = new CountDownLatch(Math.toIntExact(keys));
    cluster.submitJob(job).get();
    CompletableFuture<JobResult> ended = cluster.requestJobResult(job.getJobID());
    while (!unchecked.await(100, TimeUnit.MILLISECONDS)) {
      if (ended.isDone()) {
        throw new IllegalStateException(
            "the job ended early", ended.get().getSerializedThrowable().orElse(null));
      }
    }
  }

  /** Idles after its last key: an operator that had finished would not be restored. */
  private static final class Keys extends RichParallelSourceFunction<Long> {
    private static final long serialVersionUID = 1;

    private final long keys;
    private final long stride;
    private volatile boolean cancelled;

    Keys(long keys, long stride) {
      this.keys = keys;
      this.stride = stride;
    }

    @Override
    public void run(SourceContext<Long> context) throws InterruptedException {
      TaskInfo task = getRuntimeContext().getTaskInfo();
      int tasks = task.getNumberOfParallelSubtasks();
      for (long i = task.getIndexOfThisSubtask(); i < keys && !cancelled; i += tasks) {
        context.collect(i * stride);
      }
      while (!cancelled) {
        Thread.sleep(50);
      }
    }

    @Override
    public void cancel() {
      cancelled = true;
    }
  }

  private record Check(long expected) implements FlatMapFunction<Tuple2<Long, LongValue>, Void> {
    @Override
    public void flatMap(Tuple2<Long, LongValue> counted, Collector<Void> out) {
      if (counted.f1.getValue() != expected) {
        throw new IllegalStateException("expected a count of " + expected + " in " + counted);
      }
      unchecked.countDown();
    }
  }
}
