package rainband.bench.flink.survey;

import java.io.IOException;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonParser;
import rainband.bench.flink.queries.Meter;

/** Reads a line of JSON with Jackson's streaming parser, straight into a reused tuple. */
final class ParseEvent implements MapFunction<String, Tuple4<String, Long, Long, String>> {
  private static final long serialVersionUID = 1;

  private final JsonFactory json = new JsonFactory();
  private final Tuple4<String, Long, Long, String> event = new Tuple4<>();
  private boolean hasBegun;

  @Override
  public Tuple4<String, Long, Long, String> map(String line) throws IOException {
    if (!hasBegun) {
      hasBegun = true;
      Meter.current().sourceBegan();
    }
    try (JsonParser parser = json.createParser(line)) {
      parser.nextToken();
      for (String name; (name = parser.nextFieldName()) != null; ) {
        switch (name) {
          case "key" -> event.f0 = parser.nextTextValue();
          case "value" -> event.f1 = parser.nextLongValue(0);
          case "time" -> event.f2 = parser.nextLongValue(0);
          case "note" -> event.f3 = parser.nextTextValue();
          default -> throw new IOException("an event has no field " + name);
        }
      }
    }
    return event;
  }
}
