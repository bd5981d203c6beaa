package rainband.bench.flink.queries;

import java.time.Duration;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** Flink's built-in windows, from milliseconds. */
final class Windows {
  private Windows() {}

  static TumblingEventTimeWindows tumbling(long size) {
    return TumblingEventTimeWindows.of(Duration.ofMillis(size));
  }

  static SlidingEventTimeWindows sliding(long size, long step) {
    return SlidingEventTimeWindows.of(Duration.ofMillis(size), Duration.ofMillis(step));
  }

  static EventTimeSessionWindows sessions(long gap) {
    return EventTimeSessionWindows.withGap(Duration.ofMillis(gap));
  }
}
