package rainband.bench.storm;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** A bolt that acks each input after handling it; without ackers the ack costs next to nothing. */
abstract class AckingBolt extends BaseRichBolt {
  private static final long serialVersionUID = 1;

  private final String[] outputFields;
  protected transient OutputCollector collector;

  AckingBolt(String... outputFields) {
    this.outputFields = outputFields;
  }

  abstract void handle(Tuple input);

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector out) {
    collector = out;
  }

  @Override
  public final void execute(Tuple input) {
    handle(input);
    collector.ack(input);
  }

  @Override
  public final void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields(outputFields));
  }
}
