package rainband.bench.storm;

import org.apache.storm.Config;
import org.apache.storm.utils.Utils;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Workload;

/** Storm's top-rate settings. Try others with {@code -Dstorm.options=KEY=VALUE,...}. */
final class Tuning {
  /** Every task is a thread. A task per stage and an acker already keep four cores busy. */
  static final int TASKS = Math.max(1, Runtime.getRuntime().availableProcessors() / 4);

  /** Sentences per spout task and transaction; 1,500 and 20,000 are both slower. */
  static final int TRIDENT_BATCH = Integer.getInteger("trident.batch", 5_000);

  private Tuning() {}

  /**
   * On two cores the JIT compiler vies with the executors: 4 seconds give Storm half its rate.
   * Trident is no faster after 12 seconds than after 8. On a real cluster each worker compiles for
   * itself, and the rate climbs for over a minute.
   */
  static double warmUpSeconds(Options options) {
    if (options.workers != null) {
      return 75;
    }
    return options.exactlyOnce() ? 8 : 12;
  }

  static Config of(Options options) {
    Config config = new Config();
    config.setNumWorkers(options.workers == null ? 1 : options.workers);
    config.setNumAckers(options.acking() || options.exactlyOnce() ? options.tasks : 0);
    if (options.acking()) {
      // Enough to fill every stage's batches; more only lengthens the queues. A sentence's tree
      // has 21 tuples, and W3's has 2.
      config.setMaxSpoutPending(options.workload == Workload.W1 ? 2_000 : 10_000);
    }
    // An idle bolt sleeps at once. By default it first naps 1,000 times, on cores that others need.
    config.put(Config.TOPOLOGY_BOLT_WAIT_PROGRESSIVE_LEVEL2_COUNT, 0);

    // The rest follows Storm's own performance examples. Batches of 100 to 2,000 do equally well.
    config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 500);
    config.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, 50_000);
    config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
    config.put(Config.TOPOLOGY_STATS_SAMPLE_RATE, 0.0005);
    config.put(Config.TOPOLOGY_SPOUT_RECVQ_SKIPS, 8);

    if (options.workers != null) {
      // What comes from another worker stays in a batch until that is full, so trees stall.
      // Batches of 100 or 500 are no faster here. Those between workers are kept.
      config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 1);
      config.put(Config.TOPOLOGY_TRANSFER_BATCH_SIZE, 500);
      config.put(Config.TOPOLOGY_TRANSFER_BUFFER_SIZE, 50_000);
    }
    if (options.exactlyOnce()) {
      config.setMaxSpoutPending(4);
      config.put(Config.TOPOLOGY_TRIDENT_BATCH_EMIT_INTERVAL_MILLIS, 1);
      // Room for the words of all pending batches. A flush into a full queue can leave tuples
      // behind, and their transaction then stalls.
      config.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, 262_144);
    }
    config.putAll(Utils.readCommandLineOpts());
    return config;
  }
}
