package rainband.bench.storm;

import java.util.List;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFilter;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.TridentOperationContext;
import org.apache.storm.trident.state.BaseStateUpdater;
import org.apache.storm.trident.state.StateFactory;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import rainband.bench.workloads.Options;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;
import rainband.bench.workloads.Tally;
import rainband.bench.workloads.Workload;

/**
 * W1 exactly once. It uses {@code partitionPersist}, because {@code persistentAggregate} combines
 * before the exchange and gives one count per distinct word of a batch.
 */
final class TridentWordCount {
  private TridentWordCount() {}

  static StormTopology topology(Options options) {
    if (options.workload != Workload.W1) {
      throw new IllegalArgumentException("Trident runs w1");
    }
    Fields word = new Fields("word");
    StateFactory counts = (conf, metrics, partition, partitions) -> new WordCounts();
    TridentTopology topology = new TridentTopology();
    topology
        .newStream("sentences", new SentenceBatches(options.tasks))
        .parallelismHint(options.tasks)
        .each(new Fields("text"), new Split(), word)
        .project(word)
        .partitionBy(word)
        .partitionPersist(counts, word, new Count(), new Fields("word", "count"))
        .parallelismHint(options.tasks)
        .newValuesStream()
        .each(new Fields("count"), new Sink());
    return topology.build();
  }

  private static final class Split extends BaseFunction {
    private static final long serialVersionUID = 1;

    @Override
    public void execute(TridentTuple input, TridentCollector out) {
      Sentences.split(input.getString(0), word -> out.emit(new Values(word)));
    }
  }

  private static final class Count extends BaseStateUpdater<WordCounts> {
    private static final long serialVersionUID = 1;

    @Override
    public void updateState(WordCounts counts, List<TridentTuple> batch, TridentCollector out) {
      for (TridentTuple input : batch) {
        String word = input.getString(0);
        out.emit(new Values(word, counts.increment(word)));
      }
    }
  }

  private static final class Sink extends BaseFilter {
    private static final long serialVersionUID = 1;

    private transient Tally tally;

    @Override
    public void prepare(Map<String, Object> conf, TridentOperationContext context) {
      tally = Run.newTally();
    }

    @Override
    public boolean isKeep(TridentTuple counted) {
      tally.record(counted.getLong(0));
      return false;
    }
  }
}
