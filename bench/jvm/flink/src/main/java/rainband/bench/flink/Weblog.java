package rainband.bench.flink;

import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.accumulators.LongMaximum;
import org.apache.flink.api.common.accumulators.LongMinimum;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.LongValue;
import org.apache.flink.util.Collector;

/** The web-analytics job: visits in all, per client address and per request target. */
final class Weblog {
  private static final String VISITS = "visits";
  private static final String USERS = "users";
  private static final String PAGES = "pages";
  private static final String FIRST_VISIT_NANOS = "first visit";
  private static final String LAST_COUNT_NANOS = "last count";

  private Weblog() {}

  /** Runs the job twice, and times the second, warm one from its first visit to its last count. */
  static String measure(Path log) throws Exception {
    execute(log);
    JobExecutionResult result = execute(log);
    long visits = result.getAccumulatorResult(VISITS);
    long users = result.getAccumulatorResult(USERS);
    long pages = result.getAccumulatorResult(PAGES);
    long began = result.getAccumulatorResult(FIRST_VISIT_NANOS);
    long ended = result.getAccumulatorResult(LAST_COUNT_NANOS);
    return String.format(
        Locale.ROOT,
        "{\"per_second\":%.0f,\"visits\":%d,\"users\":%d,\"pages\":%d}",
        visits * 1e9 / (ended - began),
        visits,
        users,
        pages);
  }

  private static JobExecutionResult execute(Path log) throws Exception {
    StreamExecutionEnvironment environment = Tuning.environment(Tuning.TASKS, Map.of());
    FileSource<String> lines =
        FileSource.forRecordStreamFormat(
                new SplittableLines(), new org.apache.flink.core.fs.Path(log.toUri()))
            .setFileEnumerator(ByteRanges::new)
            .build();
    var visits =
        environment
            .fromSource(lines, WatermarkStrategy.noWatermarks(), "log")
            .flatMap(new Parse())
            .rebalance()
            .map(new Total());
    RunningCount.of(visits.keyBy(visit -> visit.f0, Types.STRING)).flatMap(new Distinct(USERS));
    RunningCount.of(visits.keyBy(visit -> visit.f1, Types.STRING)).flatMap(new Distinct(PAGES));
    return environment.execute();
  }

  /** Emits (client address, request target) for each line that has a request. */
  private static final class Parse implements FlatMapFunction<String, Tuple2<String, String>> {
    private static final long serialVersionUID = 1;

    private final Tuple2<String, String> reused = new Tuple2<>();

    @Override
    public void flatMap(String line, Collector<Tuple2<String, String>> out) {
      int addressEnd = line.indexOf(' ');
      int request = line.indexOf('"', addressEnd);
      int target = line.indexOf(' ', request) + 1;
      int targetEnd = line.indexOf(' ', target);
      if (request > 0 && target > 0 && targetEnd > 0) {
        reused.setFields(line.substring(0, addressEnd), line.substring(target, targetEnd));
        out.collect(reused);
      }
    }
  }

  private static final class Total
      extends RichMapFunction<Tuple2<String, String>, Tuple2<String, String>> {
    private static final long serialVersionUID = 1;

    private final LongCounter visits = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator(VISITS, visits);
    }

    @Override
    public Tuple2<String, String> map(Tuple2<String, String> visit) {
      if (visits.getLocalValuePrimitive() == 0) {
        getRuntimeContext().addAccumulator(FIRST_VISIT_NANOS, new LongMinimum(System.nanoTime()));
      }
      visits.add(1L);
      return visit;
    }
  }

  /** Counts keys by their first running count. */
  private static final class Distinct extends RichFlatMapFunction<Tuple2<String, LongValue>, Void> {
    private static final long serialVersionUID = 1;

    private final String name;
    private final LongCounter keys = new LongCounter();

    Distinct(String name) {
      this.name = name;
    }

    @Override
    public void flatMap(Tuple2<String, LongValue> counted, Collector<Void> out) {
      if (counted.f1.getValue() == 1) {
        keys.add(1L);
      }
    }

    @Override
    public void close() {
      getRuntimeContext().addAccumulator(name, keys);
      getRuntimeContext().addAccumulator(LAST_COUNT_NANOS, new LongMaximum(System.nanoTime()));
    }
  }
}
