package rainband.bench.workloads.queries;

import rainband.bench.workloads.SplitMix64;

/** The data and constants of sliding, sessions and join; the Rust workloads give the reasons. */
public final class Readings implements Cursor<Readings.Reading> {
  public static final long SLIDING_SIZE_MS = 60_000;
  public static final long SLIDING_STEP_MS = 1_000;
  public static final long SESSION_GAP_MS = 1_501;
  public static final long JOIN_WINDOW_MS = 10_000;

  private static final int DISORDER_MS = 1_000;
  private static final int KEYS = 100_000;
  private static final int VALUES = 1_000;

  /** The streams, with their rates in event time. */
  public enum Stream {
    SLIDING(11, 1_000),
    SESSIONS(12, 100_000),
    LEFT(13, 10_000),
    RIGHT(14, 10_000);

    private final long seed;
    private final long perSecond;

    Stream(long seed, long perSecond) {
      this.seed = seed;
      this.perSecond = perSecond;
    }
  }

  /** A plain object, which engines can serialize field by field. */
  public static final class Reading {
    public long key;
    public long value;
    public long time;
  }

  private final Reading reading = new Reading();
  private final Stream stream;
  private final SplitMix64 random = new SplitMix64(0);

  public Readings(Stream stream) {
    this.stream = stream;
  }

  @Override
  public long moveTo(long number) {
    random.jumpToEvent(stream.seed, number);
    reading.key = random.below(KEYS);
    reading.value = random.below(VALUES);
    reading.time = START + 2 * (number * 500 / stream.perSecond + random.below(DISORDER_MS / 2));
    return reading.time;
  }

  @Override
  public Reading current() {
    return reading;
  }

  @Override
  public long disorder() {
    return DISORDER_MS;
  }
}
