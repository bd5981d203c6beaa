package rainband.bench.drpc;

import org.apache.storm.Config;
import org.apache.storm.policy.WaitStrategyPark;
import org.apache.storm.utils.Utils;

/** Settings for the lowest median. Try others with {@code -Dstorm.options=KEY=VALUE,...}. */
final class Tuning {
  private Tuning() {}

  static Config of(boolean trident) {
    Config config = new Config();
    config.setNumWorkers(1);
    // Trident needs an acker. A plain call gets its result without one, though not its failure.
    config.setNumAckers(trident ? 1 : 0);

    // Nothing wakes an idle executor, so it polls as often as it can. By default a spout sleeps for
    // 1 ms, and a call waits for that.
    config.put(Config.TOPOLOGY_SPOUT_WAIT_STRATEGY, WaitStrategyPark.class.getName());
    config.put(Config.TOPOLOGY_BOLT_WAIT_STRATEGY, WaitStrategyPark.class.getName());
    config.put(Config.TOPOLOGY_SPOUT_WAIT_PARK_MICROSEC, 1);
    // Zero spins. On two cores that cuts a plain call's median from 300 to 70 microseconds, and
    // lifts its p99 from 0.6 to over 2 ms. Trident has too many executors to spin.
    config.put(Config.TOPOLOGY_BOLT_WAIT_PARK_MICROSEC, trident ? 1 : 0);

    config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
    config.put(Config.TOPOLOGY_STATS_SAMPLE_RATE, 0.0005);
    // 1,000 words a batch.
    config.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, 100);
    config.putAll(Utils.readCommandLineOpts());
    return config;
  }
}
