import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.BufferedMutatorParams;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.util.Bytes;

/** The benchmark's peer: loads TPC-H orders with HBase's own client, on two threads. Arguments: the file, and whether to write the WAL. */
public final class Peer {
  private static final TableName ORDERS = TableName.valueOf("orders");
  private static final byte[] FAMILY = Bytes.toBytes("f");
  private static final long BUFFER_BYTES = 8 << 20;

  private Peer() {}

  public static void main(String[] arguments) throws Exception {
    List<String> file = Files.readAllLines(Path.of(arguments[0]));
    byte[][] header = Bytes.toByteArrays(file.get(0).split(","));
    Durability durability = Boolean.parseBoolean(arguments[1]) ? Durability.SYNC_WAL : Durability.SKIP_WAL;
    ExecutorService threads = Executors.newFixedThreadPool(2);
    try (Connection hbase = ConnectionFactory.createConnection(); Admin admin = hbase.getAdmin()) {
      int middle = file.size() / 2;
      Callable<Void> front = () -> write(hbase, header, file.subList(1, middle), durability);
      Callable<Void> back = () -> write(hbase, header, file.subList(middle, file.size()), durability);
      for (Future<Void> half : threads.invokeAll(List.of(front, back))) {
        half.get();
      }
      if (durability == Durability.SKIP_WAL) {
        admin.flush(ORDERS);
      }
    } finally {
      threads.shutdown();
    }
  }

  private static Void write(Connection hbase, byte[][] header, List<String> rows, Durability durability) throws IOException {
    try (BufferedMutator table = hbase.getBufferedMutator(new BufferedMutatorParams(ORDERS).writeBufferSize(BUFFER_BYTES))) {
      for (String row : rows) {
        // Only the last field is in quotes.
        String[] fields = row.split(",", header.length);
        int last = fields.length - 1;
        fields[last] = fields[last].substring(1, fields[last].length() - 1);
        Put put = new Put(Bytes.toBytes(fields[0]));
        put.setDurability(durability);
        for (int field = 1; field <= last; field++) {
          put.addColumn(FAMILY, header[field], Bytes.toBytes(fields[field]));
        }
        table.mutate(put);
      }
    }
    return null;
  }
}
