package rainband.bench.workloads.queries;

/** A cheap mix of an output's fields, the same as in the Rust workloads. */
public final class Digest {
  private Digest() {}

  public static long of(long first, long second) {
    return spread(fold(first, second));
  }

  public static long of(long first, long second, long third) {
    return of(fold(first, second), third);
  }

  public static long of(long first, long second, long third, long fourth) {
    return of(fold(first, second), third, fourth);
  }

  public static long of(long first, long second, long third, long fourth, long fifth) {
    return of(fold(first, second), third, fourth, fifth);
  }

  public static long of(Nexmark.Bid bid) {
    long numbers = fold(fold(bid.auction, bid.bidder), bid.price);
    return of(numbers, bid.channel.length(), bid.url.length(), bid.time, bid.extra.length());
  }

  private static long fold(long folded, long field) {
    return Long.rotateLeft(folded, 19) ^ field;
  }

  private static long spread(long folded) {
    long spread = folded * 0x9e3779b97f4a7c15L;
    return spread ^ (spread >>> 32);
  }
}
