package rainband.bench.drpc;

import org.apache.storm.ILocalDRPC;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.trident.TridentState;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.builtin.Count;
import org.apache.storm.trident.operation.builtin.FilterNull;
import org.apache.storm.trident.operation.builtin.MapGet;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.testing.Split;
import org.apache.storm.tuple.Fields;

/** Counts words in Trident. A call adds up the counts of the words of its argument. */
final class Words {
  static final String NAME = "words";

  private static final int PARTITIONS = 2;

  private Words() {}

  static StormTopology topology(ILocalDRPC server) {
    Fields word = new Fields("word");
    Fields count = new Fields("count");
    TridentTopology topology = new TridentTopology();
    TridentState counts =
        topology
            .newStream("sentences", new SteadySentences())
            .each(new Fields("text"), new Split(), word)
            .groupBy(word)
            .persistentAggregate(new MemoryMapState.Factory(), new Count(), count)
            .parallelismHint(PARTITIONS);
    topology
        .newDRPCStream(NAME, server)
        .each(new Fields("args"), new Split(), word)
        .groupBy(word)
        .stateQuery(counts, word, new MapGet(), count)
        .each(count, new FilterNull())
        .aggregate(count, new Sum(), new Fields("sum"));
    return topology.build();
  }
}
