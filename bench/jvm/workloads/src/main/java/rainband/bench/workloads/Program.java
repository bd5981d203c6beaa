package rainband.bench.workloads;

import java.util.concurrent.Callable;

/** The frame of an engine's {@code main}. */
public final class Program {
  private Program() {}

  /** Prints the report or the failure, and halts: an orderly cluster shutdown takes seconds. */
  public static void reportAndHalt(Callable<String> benchmark) {
    int status = 1;
    try {
      System.out.println(benchmark.call());
      status = 0;
    } catch (Exception | Error failure) {
      failure.printStackTrace();
    }
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    Runtime.getRuntime().halt(status);
  }
}
