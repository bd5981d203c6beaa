package rainband.bench.storm;

import java.util.HashMap;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;
import rainband.bench.workloads.Tally;

/** The stages of W1 and W3. Every output is anchored to its input. */
final class Bolts {
  private Bolts() {}

  static final class Split extends AckingBolt {
    private static final long serialVersionUID = 1;

    Split() {
      super("word");
    }

    @Override
    void handle(Tuple input) {
      Sentences.split(input.getString(0), word -> collector.emit(input, new Values(word)));
    }
  }

  static final class Count extends AckingBolt {
    private static final long serialVersionUID = 1;

    private final HashMap<String, long[]> counts = new HashMap<>();

    Count() {
      super("word", "count");
    }

    @Override
    void handle(Tuple input) {
      String word = input.getString(0);
      long count = ++counts.computeIfAbsent(word, unseen -> new long[1])[0];
      collector.emit(input, new Values(word, count));
    }
  }

  static final class Identity extends AckingBolt {
    private static final long serialVersionUID = 1;

    Identity() {
      super("text");
    }

    @Override
    void handle(Tuple input) {
      collector.emit(input, input.getValues());
    }
  }

  abstract static class Sink extends AckingBolt {
    private static final long serialVersionUID = 1;

    protected transient Tally tally;

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
      super.prepare(conf, context, out);
      tally = Run.newTally();
    }
  }

  static final class CountSink extends Sink {
    private static final long serialVersionUID = 1;

    @Override
    void handle(Tuple input) {
      tally.record(input.getLong(1));
    }
  }

  static final class LengthSink extends Sink {
    private static final long serialVersionUID = 1;

    @Override
    void handle(Tuple input) {
      tally.record(input.getString(0).length());
    }
  }
}
