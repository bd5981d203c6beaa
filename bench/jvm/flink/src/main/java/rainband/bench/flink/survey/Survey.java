package rainband.bench.flink.survey;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import rainband.bench.flink.ByteRanges;
import rainband.bench.flink.SplittableLines;
import rainband.bench.flink.Tuning;
import rainband.bench.flink.queries.GeneratedSource;
import rainband.bench.flink.queries.Meter;

/** Runs the survey's cases one after another, so that the JVM stays warm. */
public final class Survey {
  private Survey() {}

  /**
   * Answers each line of standard input with a report. Its words, between tabs, are the operator,
   * the shape, the number of events, the state directory, and maybe a directory of the events.
   */
  public static String serve() throws Exception {
    // To start a cluster takes longer than most cases do.
    var cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(Tuning.configuration(Map.of()))
                .setNumSlotsPerTaskManager(Math.max(Tuning.TASKS, Operators.TASKS))
                .withRandomPorts()
                .build());
    cluster.start();
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] words = line.split("\t");
      String shape = words[1];
      long count = Long.parseLong(words[2]);
      var environment = Tuning.environment(Tuning.TASKS, Tuning.checkpoints(Path.of(words[3])));
      var events =
          words.length > 4
              ? read(environment, Path.of(words[4]))
              : environment.fromSource(
                  new GeneratedSource<>(() -> new Events(shape), count),
                  WatermarkStrategy.noWatermarks(),
                  "events",
                  Events.TYPE);
      Operators.add(words[0], events);
      var job = environment.getStreamGraph().getJobGraph();
      Meter meter = Meter.reset();
      cluster.executeJobBlocking(job);
      // The next run, of either engine, should not pay for this one's garbage.
      System.gc();
      System.out.println(meter.report(count));
    }
    return "";
  }

  /** As in Rainband, the watermark comes when all the files have been read. */
  private static DataStream<Tuple4<String, Long, Long, String>> read(
      StreamExecutionEnvironment environment, Path directory) {
    FileSource<String> lines =
        FileSource.forRecordStreamFormat(
                new SplittableLines(), new org.apache.flink.core.fs.Path(directory.toUri()))
            .setFileEnumerator(ByteRanges::new)
            .build();
    return environment
        .fromSource(lines, WatermarkStrategy.noWatermarks(), "lines")
        .map(new ParseEvent(), Events.TYPE)
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<Tuple4<String, Long, Long, String>>noWatermarks()
                .withTimestampAssigner((event, unused) -> event.f2));
  }
}
