package rainband.bench.workloads.queries;

import java.util.Set;

/** NEXMark's events, as plain objects, and the constants of its queries. */
public final class Nexmark {
  public static final long Q2_DIVISOR = 123;
  public static final long Q3_CATEGORY = 10;
  public static final Set<String> Q3_STATES = Set.of("OR", "ID", "CA");
  public static final long Q5_SIZE_MS = 10_000;
  public static final long Q5_STEP_MS = 2_000;
  public static final long Q7_WINDOW_MS = 10_000;
  public static final long Q7_SHARDS = 16;
  public static final long Q8_WINDOW_MS = 10_000;

  private Nexmark() {}

  /** The user logic of q1. */
  public static long euros(long dollars) {
    return dollars * 908 / 1_000;
  }

  /** Which part of an {@link Event} is valid. */
  public enum Kind {
    PERSON,
    AUCTION,
    BID
  }

  /** Has room for every kind, so that a source can reuse it. */
  public static final class Event {
    public Kind kind;
    public Person person = new Person();
    public Auction auction = new Auction();
    public Bid bid = new Bid();
  }

  public static final class Person {
    public long id;
    public String name;
    public String email;
    public String creditCard;
    public String city;
    public String state;
    public long time;
    public String extra;
  }

  public static final class Auction {
    public long id;
    public String itemName;
    public String description;
    public long initialBid;
    public long reserve;
    public long time;
    public long expires;
    public long seller;
    public long category;
    public String extra;
  }

  public static final class Bid {
    public long auction;
    public long bidder;
    public long price;
    public String channel;
    public String url;
    public long time;
    public String extra;
  }
}
