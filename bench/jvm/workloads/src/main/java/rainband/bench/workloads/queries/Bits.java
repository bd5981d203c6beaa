package rainband.bench.workloads.queries;

/** One output of the generator, cut into several small draws of 64 bits in all. */
final class Bits {
  private long left;

  Bits(long output) {
    left = output;
  }

  long take(int count) {
    long taken = left & ((1L << count) - 1);
    left >>>= count;
    return taken;
  }

  /** Takes 16 bits. */
  long below(long bound) {
    return (take(16) * bound) >>> 16;
  }
}
