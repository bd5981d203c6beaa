package rainband.bench.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.enumerate.FileEnumerator;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;

/**
 * Cuts files, or those in directories, into ranges. Flink's own enumerator cuts at blocks, and a
 * local file has just one.
 */
public final class ByteRanges implements FileEnumerator {
  private static final long RANGE_BYTES = 32 << 20;

  @Override
  public Collection<FileSourceSplit> enumerateSplits(Path[] paths, int minDesiredSplits)
      throws IOException {
    List<FileSourceSplit> splits = new ArrayList<>();
    List<FileStatus> files = new ArrayList<>();
    for (Path path : paths) {
      files.addAll(List.of(path.getFileSystem().listStatus(path)));
    }
    for (FileStatus file : files) {
      for (long start = 0; start < file.getLen(); start += RANGE_BYTES) {
        String id = Integer.toString(splits.size());
        long length = Math.min(RANGE_BYTES, file.getLen() - start);
        long modified = file.getModificationTime();
        splits.add(
            new FileSourceSplit(id, file.getPath(), start, length, modified, file.getLen()));
      }
    }
    return splits;
  }
}
