package rainband.bench.flink;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.reader.StreamFormat;
import org.apache.flink.core.fs.FSDataInputStream;

/**
 * Lines from a range of a file; Flink's own line format leaves a whole file to one task. A range
 * owns the lines that start after its first byte, up to and including the byte past its end.
 */
public final class SplittableLines implements StreamFormat<String> {
  private static final long serialVersionUID = 1;
  private static final int CHUNK_BYTES = 64 << 10;

  @Override
  public Reader<String> createReader(
      Configuration config, FSDataInputStream stream, long fileLength, long splitEnd)
      throws IOException {
    Lines lines = new Lines(stream, splitEnd);
    if (stream.getPos() > 0) {
      lines.read();
    }
    return lines;
  }

  @Override
  public Reader<String> restoreReader(
      Configuration config, FSDataInputStream stream, long offset, long fileLength, long splitEnd) {
    throw new UnsupportedOperationException("the benchmark restores no checkpoint");
  }

  @Override
  public boolean isSplittable() {
    return true;
  }

  @Override
  public TypeInformation<String> getProducedType() {
    return Types.STRING;
  }

  /** Holds chunks as Latin-1 strings: no decoding, and a vectorized search for line ends. */
  private static final class Lines implements Reader<String> {
    private final FSDataInputStream stream;
    private final long splitEnd;
    private final byte[] buffer = new byte[CHUNK_BYTES];
    private String chunk = "";
    private int cursor;
    private long nextLineOffset;

    Lines(FSDataInputStream stream, long splitEnd) throws IOException {
      this.stream = stream;
      this.splitEnd = splitEnd;
      nextLineOffset = stream.getPos();
    }

    @Override
    public String read() throws IOException {
      if (nextLineOffset > splitEnd) {
        return null;
      }
      String head = "";
      int end;
      while ((end = chunk.indexOf('\n', cursor)) < 0) {
        head += chunk.substring(cursor);
        if (!readChunk()) {
          return head.isEmpty() ? null : head;
        }
      }
      String tail = chunk.substring(cursor, end);
      cursor = end + 1;
      nextLineOffset += head.length() + tail.length() + 1;
      return head.isEmpty() ? tail : head + tail;
    }

    private boolean readChunk() throws IOException {
      int length = Math.max(stream.read(buffer), 0);
      chunk = new String(buffer, 0, length, StandardCharsets.ISO_8859_1);
      cursor = 0;
      return length > 0;
    }

    @Override
    public void close() throws IOException {
      stream.close();
    }
  }
}
