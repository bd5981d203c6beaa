package rainband.bench.workloads;

/** The generator behind all data; draw for draw the same as the one in the Rust workloads. */
public final class SplitMix64 {
  private static final long STEP = 0x9e3779b97f4a7c15L;
  private static final long DRAWS_PER_EVENT = 8;

  private long state;

  public SplitMix64(long seed) {
    state = seed;
  }

  /** Jumps to an event's own draws, so that it does not matter which task makes the event. */
  public void jumpToEvent(long seed, long number) {
    state = seed + number * DRAWS_PER_EVENT * STEP;
  }

  public long next() {
    state += STEP;
    long mixed = (state ^ (state >>> 30)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 31);
  }

  /** A number in {@code [0, bound)}, scaled from the upper half of the next output. */
  public int below(int bound) {
    return (int) (((next() >>> 32) * bound) >>> 32);
  }

  public String letters(int length) {
    char[] letters = new char[length];
    for (int i = 0; i < length; i++) {
      letters[i] = (char) ('a' + below(26));
    }
    return new String(letters);
  }
}
