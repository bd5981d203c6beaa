package rainband.bench.workloads;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;

/** W1: one source task's endless cycle through the sentences. */
public final class Sentences {
  private static final int COUNT = 65_536;
  private static final int WORDS_EACH = 10;
  private static final int VOCABULARY = 10_000;
  private static final int TASK_STRIDE = 40_503;
  private static final int[] WORD_IDS = new int[COUNT * WORDS_EACH];
  private static final String[] TEXTS = new String[COUNT];

  static {
    SplitMix64 random = new SplitMix64(1);
    Set<String> distinct = new LinkedHashSet<>();
    while (distinct.size() < VOCABULARY) {
      distinct.add(random.letters(3 + random.below(8)));
    }
    String[] vocabulary = distinct.toArray(String[]::new);
    String[] words = new String[WORDS_EACH];
    for (int sentence = 0; sentence < COUNT; sentence++) {
      for (int i = 0; i < WORDS_EACH; i++) {
        int id = random.below(VOCABULARY);
        WORD_IDS[sentence * WORDS_EACH + i] = id;
        words[i] = vocabulary[id];
      }
      TEXTS[sentence] = String.join(" ", words);
    }
  }

  private int position;

  public Sentences(int task) {
    this(task, 0);
  }

  /** Starts after so many of the task's sentences. */
  public Sentences(int task, long skipped) {
    position = (int) ((firstPosition(task) + skipped) % COUNT);
  }

  public String next() {
    String sentence = TEXTS[position];
    position = (position + 1) % COUNT;
    return sentence;
  }

  /** The user logic of the split stage. */
  public static void split(String sentence, Consumer<String> emit) {
    int start = 0;
    for (int space; (space = sentence.indexOf(' ', start)) >= 0; start = space + 1) {
      emit.accept(sentence.substring(start, space));
    }
    emit.accept(sentence.substring(start));
  }

  static Totals expected(long[] emittedByTask) {
    long[] occurrences = new long[VOCABULARY];
    for (int task = 0; task < emittedByTask.length; task++) {
      long emitted = emittedByTask[task];
      for (int step = 0; step < COUNT; step++) {
        long times = emitted / COUNT + (step < emitted % COUNT ? 1 : 0);
        int sentence = (firstPosition(task) + step) % COUNT;
        for (int i = 0; i < WORDS_EACH; i++) {
          occurrences[WORD_IDS[sentence * WORDS_EACH + i]] += times;
        }
      }
    }
    return Totals.ofRunningCounts(occurrences);
  }

  private static int firstPosition(int task) {
    return task * TASK_STRIDE % COUNT;
  }
}
