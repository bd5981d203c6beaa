package rainband.bench.flink.survey;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import rainband.bench.workloads.SplitMix64;
import rainband.bench.workloads.queries.Cursor;

/** The survey's events as (key, value, time, note), the same as in the Rust workloads. */
final class Events implements Cursor<Tuple4<String, Long, Long, String>> {
  static final TypeInformation<Tuple4<String, Long, Long, String>> TYPE =
      Types.TUPLE(Types.STRING, Types.LONG, Types.LONG, Types.STRING);
  static final int VALUES = 1_000;

  private static final int BLOCK = 512;
  private static final int KEYS = 10_000;
  private static final long SEED = 21;

  private final boolean isMany;
  private final boolean isZipf;
  private final String[] keys = new String[KEYS];
  private final byte[] wideNote;
  private final SplitMix64 random = new SplitMix64(SEED);
  private final Tuple4<String, Long, Long, String> event = new Tuple4<>();

  Events(String shape) {
    isMany = shape.equals("many");
    isZipf = shape.equals("zipf");
    wideNote =
        shape.equals("wide") ? random.letters(10_000).getBytes(StandardCharsets.ISO_8859_1) : null;
    String prefix =
        switch (shape) {
          case "long" -> "/section".repeat(24) + "/key";
          case "unicode" -> "ключ-雨-";
          default -> "key-";
        };
    Arrays.setAll(keys, key -> prefix + key);
  }

  @Override
  public long moveTo(long number) {
    random.jumpToEvent(SEED + 1, number / BLOCK);
    long time = START + 2 * (number ^ random.below(BLOCK));
    random.jumpToEvent(SEED, number);
    long value = random.below(VALUES);
    String note =
        wideNote == null ? "two words" : new String(wideNote, StandardCharsets.ISO_8859_1);
    event.setFields(key(number), value, time, note);
    return time;
  }

  private String key(long number) {
    if (isMany) {
      return Long.toString(number);
    } else if (isZipf) {
      int octave = 1 << random.below(13);
      return keys[octave - 1 + random.below(octave)];
    }
    return keys[random.below(KEYS)];
  }

  @Override
  public Tuple4<String, Long, Long, String> current() {
    return event;
  }

  @Override
  public long disorder() {
    return 2 * BLOCK;
  }
}
