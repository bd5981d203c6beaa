package rainband.bench.drpc;

import java.util.Map;
import java.util.StringJoiner;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** 10,000 words a second, {@code w0} to {@code w999} in turn. A batch holds what has come due. */
final class SteadySentences implements IBatchSpout {
  private static final long serialVersionUID = 1;
  private static final long NANOS_PER_WORD = 100_000;
  private static final int SENTENCE_WORDS = 10;
  private static final int VOCABULARY = 1_000;

  private long startedAt;
  private long emitted;

  @Override
  public void open(Map<String, Object> conf, TopologyContext context) {
    startedAt = System.nanoTime();
  }

  @Override
  public void emitBatch(long batch, TridentCollector out) {
    long due = (System.nanoTime() - startedAt) / NANOS_PER_WORD;
    while (emitted + SENTENCE_WORDS <= due) {
      StringJoiner sentence = new StringJoiner(" ");
      for (int i = 0; i < SENTENCE_WORDS; i++) {
        sentence.add("w" + emitted++ % VOCABULARY);
      }
      out.emit(new Values(sentence.toString()));
    }
  }

  @Override
  public void ack(long batch) {}

  @Override
  public void close() {}

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return null;
  }

  @Override
  public Fields getOutputFields() {
    return new Fields("text");
  }
}
