package rainband.bench.storm;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.trident.state.State;

/** One partition's counts, in memory. A replayed transaction starts from the counts before it. */
final class WordCounts implements State {
  private static final class Count {
    long txid;
    long before;
    long current;
  }

  private final Map<String, Count> counts = new HashMap<>();
  private long txid;

  @Override
  public void beginCommit(Long txid) {
    if (txid == this.txid) {
      for (Count count : counts.values()) {
        if (count.txid == txid) {
          count.current = count.before;
        }
      }
    }
    this.txid = txid;
  }

  long increment(String word) {
    Count count = counts.computeIfAbsent(word, unseen -> new Count());
    if (count.txid != txid) {
      count.txid = txid;
      count.before = count.current;
    }
    return ++count.current;
  }

  @Override
  public void commit(Long txid) {}
}
