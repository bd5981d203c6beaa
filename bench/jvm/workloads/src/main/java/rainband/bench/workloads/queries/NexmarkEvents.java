package rainband.bench.workloads.queries;

import rainband.bench.workloads.SplitMix64;
import rainband.bench.workloads.queries.Nexmark.Auction;
import rainband.bench.workloads.queries.Nexmark.Bid;
import rainband.bench.workloads.queries.Nexmark.Event;
import rainband.bench.workloads.queries.Nexmark.Kind;
import rainband.bench.workloads.queries.Nexmark.Person;

/** NEXMark's generator; the one in the Rust workloads explains the constants and the draws. */
public final class NexmarkEvents implements Cursor<Event> {
  private static final long SEED = 20;
  private static final long EVENTS_PER_MS = 10;
  private static final long ROUND = 50;
  private static final long AUCTIONS_PER_ROUND = 3;
  private static final long FIRST_ID = 1_000;
  private static final long FIRST_CATEGORY = 10;
  private static final int CATEGORIES = 5;
  private static final long ACTIVE_PERSONS = 1_000;
  private static final long OPEN_AUCTIONS = 100;
  private static final int LONGEST_AUCTION_MS = 333;
  private static final long LEAD = 10;
  private static final long HOT_SPAN = 100;

  private final Event event = new Event();
  private final SplitMix64 random = new SplitMix64(0);

  @Override
  public long moveTo(long number) {
    random.jumpToEvent(SEED, number);
    long time = START + number / EVENTS_PER_MS;
    long round = number / ROUND;
    long place = number % ROUND;
    if (place == 0) {
      person(round, time);
    } else if (place <= AUCTIONS_PER_ROUND) {
      auction(round, place - 1, time);
    } else {
      bid(round, time);
    }
    return time;
  }

  @Override
  public Event current() {
    return event;
  }

  @Override
  public long disorder() {
    return 0;
  }

  private void person(long round, long time) {
    var texts = pick(NexmarkTexts.PERSONS, new Bits(random.next()));
    event.kind = Kind.PERSON;
    Person person = event.person;
    person.id = FIRST_ID + round;
    person.name = texts.name();
    person.email = texts.email();
    person.creditCard = texts.creditCard();
    person.city = texts.city();
    person.state = texts.state();
    person.time = time;
    person.extra = texts.extra();
  }

  private void auction(long round, long index, long time) {
    Bits bits = new Bits(random.next());
    Bits more = new Bits(random.next());
    var texts = pick(NexmarkTexts.AUCTIONS, bits);
    event.kind = Kind.AUCTION;
    Auction auction = event.auction;
    auction.id = FIRST_ID + round * AUCTIONS_PER_ROUND + index;
    auction.itemName = texts.itemName();
    auction.description = texts.description();
    auction.initialBid = price(bits);
    auction.reserve = auction.initialBid + price(bits);
    auction.time = time;
    auction.expires = time + 1 + more.below(LONGEST_AUCTION_MS);
    auction.seller = personId(round, 0, more);
    auction.category = FIRST_CATEGORY + more.below(CATEGORIES);
    auction.extra = texts.extra();
  }

  private void bid(long round, long time) {
    Bits bits = new Bits(random.next());
    var texts = pick(NexmarkTexts.BIDS, bits);
    event.kind = Kind.BID;
    Bid bid = event.bid;
    bid.auction = auctionId(round, bits);
    bid.bidder = personId(round, 1, bits);
    bid.price = price(bits);
    bid.channel = texts.channel();
    bid.url = texts.url();
    bid.time = time;
    bid.extra = texts.extra();
  }

  private static <T> T pick(T[] pool, Bits bits) {
    return pool[(int) bits.take(NexmarkTexts.POOL_BITS)];
  }

  private static long personId(long round, long hotOffset, Bits bits) {
    return recentOrHot(FIRST_ID + round, ACTIVE_PERSONS, hotOffset, 4, bits);
  }

  private static long auctionId(long round, Bits bits) {
    long latest = FIRST_ID + (round + 1) * AUCTIONS_PER_ROUND - 1;
    return recentOrHot(latest, OPEN_AUCTIONS, 0, 2, bits);
  }

  private static long recentOrHot(long latest, long recent, long hotOffset, long odds, Bits bits) {
    long hot = latest / HOT_SPAN * HOT_SPAN + hotOffset;
    long drawn = bits.below((recent + LEAD) * odds);
    // A mask, because a branch would be mispredicted; the Rust generator has none either.
    long ifRecent = (drawn - (recent + LEAD)) >> 63;
    return hot + ((latest + 1 - recent + drawn - hot) & ifRecent);
  }

  private static long price(Bits bits) {
    return (100 + bits.take(10)) << bits.take(4);
  }
}
