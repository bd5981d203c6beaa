package rainband.bench.workloads;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The memory that holds a run's counters. The processes of a cluster map it from one file. */
record Board(MemorySegment memory) {
  private static final int MOST_TASKS = 256;

  /** Keeps each task's counters off the others' cache lines. */
  private static final int SLOT_BYTES = 128;

  private static final int RUN_SLOT = 0;
  private static final int WINDOW_SLOT = 1;
  private static final int SOURCE_SLOTS = 2;
  private static final int SINK_SLOTS = SOURCE_SLOTS + MOST_TASKS;
  private static final int BYTES = (SINK_SLOTS + MOST_TASKS) * SLOT_BYTES;

  private static final int SINKS = 0;
  private static final int COMMITS = 1;

  static Board inThisProcess() {
    return new Board(Arena.global().allocate(BYTES, SLOT_BYTES));
  }

  static Board in(Path file) {
    try (FileChannel channel = FileChannel.open(file, CREATE, READ, WRITE)) {
      return new Board(channel.map(FileChannel.MapMode.READ_WRITE, 0, BYTES, Arena.global()));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  Counters window() {
    return slot(WINDOW_SLOT);
  }

  Counters source(int task) {
    return slot(SOURCE_SLOTS + task);
  }

  Counters newSink() {
    return slot(SINK_SLOTS + slot(RUN_SLOT).addAtomically(SINKS, 1));
  }

  /** In the order in which they were made. */
  Stream<Counters> sinks() {
    return LongStream.range(0, slot(RUN_SLOT).get(SINKS)).mapToObj(i -> slot(SINK_SLOTS + i));
  }

  void noteCommit() {
    slot(RUN_SLOT).addAtomically(COMMITS, 1);
  }

  long commits() {
    return slot(RUN_SLOT).get(COMMITS);
  }

  private Counters slot(long index) {
    return new Counters(memory.asSlice(index * SLOT_BYTES, SLOT_BYTES));
  }
}
