package rainband.bench.workloads.queries;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rainband.bench.workloads.SplitMix64;

/** The strings of events, made at start-up so that a run does not measure their making. */
final class NexmarkTexts {
  static final int POOL_BITS = 10;

  private static final List<String> CITIES =
      List.of("Tucson", "Sacramento", "Nampa", "Eugene", "Spokane", "Casper");
  private static final List<String> STATES = List.of("AZ", "CA", "ID", "OR", "WA", "WY");
  private static final List<String> HOT_CHANNELS = List.of("search", "social", "mail", "app");

  static final OfPerson[] PERSONS = pool(21, NexmarkTexts::person).toArray(OfPerson[]::new);
  static final OfAuction[] AUCTIONS = pool(22, NexmarkTexts::auction).toArray(OfAuction[]::new);
  static final OfBid[] BIDS = pool(23, NexmarkTexts::bid).toArray(OfBid[]::new);

  record OfPerson(
      String name, String email, String creditCard, String city, String state, String extra) {}

  record OfAuction(String itemName, String description, String extra) {}

  record OfBid(String channel, String url, String extra) {}

  private NexmarkTexts() {}

  private static <T> Stream<T> pool(long seed, Function<SplitMix64, T> draw) {
    SplitMix64 random = new SplitMix64(seed);
    return Stream.generate(() -> draw.apply(random)).limit(1 << POOL_BITS);
  }

  private static OfPerson person(SplitMix64 random) {
    int home = random.below(STATES.size());
    return new OfPerson(
        word(random, 4, 6) + " " + word(random, 5, 7),
        word(random, 3, 6) + "@" + word(random, 3, 4) + ".com",
        joined(4, " ", () -> Integer.toString(1_000 + random.below(9_000))),
        CITIES.get(home),
        STATES.get(home),
        word(random, 112, 168));
  }

  private static OfAuction auction(SplitMix64 random) {
    return new OfAuction(word(random, 3, 19), word(random, 3, 99), word(random, 312, 468));
  }

  private static OfBid bid(SplitMix64 random) {
    String path = joined(3, "/", () -> word(random, 3, 4));
    String url = "https://www.example.com/" + path + "/item.htm?query=1";
    String extra = word(random, 54, 82);
    int channel = random.below(2 * HOT_CHANNELS.size());
    if (channel < HOT_CHANNELS.size()) {
      return new OfBid(HOT_CHANNELS.get(channel), url, extra);
    }
    int id = random.below(10_000);
    return new OfBid("channel-" + id, url + "&channel_id=" + id, extra);
  }

  private static String joined(int parts, String separator, Supplier<String> part) {
    return Stream.generate(part).limit(parts).collect(Collectors.joining(separator));
  }

  private static String word(SplitMix64 random, int shortest, int longest) {
    return random.letters(shortest + random.below(longest - shortest + 1));
  }
}
