package rainband.bench.flink.queries;

import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.tuple.Tuple5;

/** The types of tuples of numbers. */
final class Longs {
  static final TypeInformation<Tuple2<Long, Long>> TWO = Types.TUPLE(Types.LONG, Types.LONG);
  static final TypeInformation<Tuple3<Long, Long, Long>> THREE =
      Types.TUPLE(Types.LONG, Types.LONG, Types.LONG);
  static final TypeInformation<Tuple4<Long, Long, Long, Long>> FOUR =
      Types.TUPLE(Types.LONG, Types.LONG, Types.LONG, Types.LONG);
  static final TypeInformation<Tuple5<Long, Long, Long, Long, Long>> FIVE =
      Types.TUPLE(Types.LONG, Types.LONG, Types.LONG, Types.LONG, Types.LONG);

  private Longs() {}
}
