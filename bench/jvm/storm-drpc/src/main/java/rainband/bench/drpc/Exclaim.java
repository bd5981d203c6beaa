package rainband.bench.drpc;

import org.apache.storm.ILocalDRPC;
import org.apache.storm.drpc.DRPCSpout;
import org.apache.storm.drpc.ReturnResults;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The least that a call can do: one bolt appends "!" to its argument. */
final class Exclaim extends BaseBasicBolt {
  static final String NAME = "exclaim";

  private static final long serialVersionUID = 1;

  static StormTopology topology(ILocalDRPC server) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("calls", new DRPCSpout(NAME, server));
    builder.setBolt("exclaim", new Exclaim()).localOrShuffleGrouping("calls");
    builder.setBolt("return", new ReturnResults()).localOrShuffleGrouping("exclaim");
    return builder.createTopology();
  }

  @Override
  public void execute(Tuple call, BasicOutputCollector out) {
    out.emit(new Values(call.getString(0) + "!", call.getValue(1)));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("result", "return-info"));
  }
}
