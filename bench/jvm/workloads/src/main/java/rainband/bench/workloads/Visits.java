package rainband.bench.workloads;

/** W2: a cursor over one source task's endless visits. */
public final class Visits {
  private static final int USERS = 1_000_000;
  private static final String[] URLS = new String[1_000];

  static {
    for (int page = 0; page < URLS.length; page++) {
      URLS[page] = "https://example.com/page/" + page;
    }
  }

  private final SplitMix64 random;
  private int page;
  private int user;

  public Visits(int task) {
    random = new SplitMix64(2 + task);
  }

  public void advance() {
    page = random.below(URLS.length);
    user = random.below(USERS);
  }

  public String url() {
    return URLS[page];
  }

  public long user() {
    return user;
  }

  static Totals expected(long[] emittedByTask) {
    long[] byPage = new long[URLS.length];
    long[] byUser = new long[USERS];
    for (int task = 0; task < emittedByTask.length; task++) {
      Visits visits = new Visits(task);
      for (long i = 0; i < emittedByTask[task]; i++) {
        visits.advance();
        byPage[visits.page]++;
        byUser[visits.user]++;
      }
    }
    return Totals.ofRunningCounts(byPage).plus(Totals.ofRunningCounts(byUser));
  }
}
