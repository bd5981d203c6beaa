package rainband.bench.storm;

import java.util.Map;
import java.util.function.Supplier;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;
import rainband.bench.workloads.Pacer;
import rainband.bench.workloads.Payload;
import rainband.bench.workloads.Run;
import rainband.bench.workloads.Sentences;
import rainband.bench.workloads.Workload;

/** Emits W1's sentences or W3's payload. A failed tuple is not replayed: it fails the check. */
final class TextSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  private final Workload workload;
  private final boolean acking;
  private transient SpoutOutputCollector collector;
  private transient Pacer pacer;
  private transient Supplier<String> texts;

  TextSpout(Workload workload, boolean acking) {
    this.workload = workload;
    this.acking = acking;
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector out) {
    int task = context.getThisTaskIndex();
    collector = out;
    pacer = Run.pacer(task);
    texts = workload == Workload.W1 ? new Sentences(task)::next : () -> Payload.TEXT;
  }

  @Override
  public void nextTuple() {
    long id = pacer.poll();
    if (id >= 0) {
      collector.emit(new Values(texts.get()), acking ? Long.valueOf(id) : null);
    }
  }

  @Override
  public void ack(Object id) {
    pacer.acked((Long) id);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("text"));
  }
}
