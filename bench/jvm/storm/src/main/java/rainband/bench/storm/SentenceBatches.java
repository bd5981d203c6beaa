package rainband.bench.storm;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.spout.ITridentSpout;
import org.apache.storm.trident.topology.TransactionAttempt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import rainband.bench.workloads.Pacer;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;

/** W1's transactional spout. A batch's metadata holds each task's range of sentences. */
final class SentenceBatches implements ITridentSpout<List<List<Number>>> {
  private static final long serialVersionUID = 1;

  private final int tasks;

  SentenceBatches(int tasks) {
    this.tasks = tasks;
  }

  @Override
  public BatchCoordinator<List<List<Number>>> getCoordinator(
      String id, Map<String, Object> conf, TopologyContext context) {
    return new Ranges(tasks);
  }

  @Override
  public Emitter<List<List<Number>>> getEmitter(
      String id, Map<String, Object> conf, TopologyContext context) {
    return new RangeEmitter(context.getThisTaskIndex());
  }

  @Override
  public Map<String, Object> getComponentConfiguration() {
    return null;
  }

  @Override
  public Fields getOutputFields() {
    return new Fields("text");
  }

  private record Ranges(int tasks) implements BatchCoordinator<List<List<Number>>> {
    @Override
    public List<List<Number>> initializeTransaction(
        long txid, List<List<Number>> previous, List<List<Number>> earlierAttempt) {
      if (earlierAttempt != null) {
        return earlierAttempt;
      }
      return IntStream.range(0, tasks).mapToObj(Run::pacer).map(Ranges::next).toList();
    }

    private static List<Number> next(Pacer pacer) {
      long from = pacer.emitted();
      long to = from;
      while (to - from < Tuning.TRIDENT_BATCH && pacer.poll() != Pacer.DONE) {
        to++;
      }
      return List.of(from, to);
    }

    @Override
    public void success(long txid) {
      Run.committed();
    }

    @Override
    public boolean isReady(long txid) {
      return true;
    }

    @Override
    public void close() {}
  }

  private record RangeEmitter(int task) implements Emitter<List<List<Number>>> {
    @Override
    public void emitBatch(
        TransactionAttempt attempt, List<List<Number>> ranges, TridentCollector out) {
      long from = ranges.get(task).get(0).longValue();
      long to = ranges.get(task).get(1).longValue();
      Sentences sentences = new Sentences(task, from);
      for (long i = from; i < to; i++) {
        out.emit(new Values(sentences.next()));
      }
    }

    @Override
    public void success(TransactionAttempt attempt) {}

    @Override
    public void close() {}
  }
}
