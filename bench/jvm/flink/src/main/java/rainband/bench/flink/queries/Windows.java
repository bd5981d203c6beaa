package rainband.bench.flink.queries;

import java.time.Duration;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** Flink's built-in windows, from milliseconds. */
public final class Windows {
  private Windows() {}

  public static TumblingEventTimeWindows tumbling(long size) {
    return TumblingEventTimeWindows.of(Duration.ofMillis(size));
  }

  public static SlidingEventTimeWindows sliding(long size, long step) {
    return SlidingEventTimeWindows.of(Duration.ofMillis(size), Duration.ofMillis(step));
  }

  public static EventTimeSessionWindows sessions(long gap) {
    return EventTimeSessionWindows.withGap(Duration.ofMillis(gap));
  }
}
