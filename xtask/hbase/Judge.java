import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * HBase's own client, as the tests' witness. It reads one command from each line, with tabs between the words, and
 * ends each answer with a line "OK" or "FAILED". Bytes are written as in HBase's shell.
 */
public final class Judge {
  private final Connection hbase;
  private final Admin admin;
  private final PrintStream out;

  private Judge(Connection hbase, Admin admin, PrintStream out) {
    this.hbase = hbase;
    this.admin = admin;
    this.out = out;
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    PrintStream out = new PrintStream(new java.io.BufferedOutputStream(System.out), false, StandardCharsets.UTF_8);
    try (Connection hbase = ConnectionFactory.createConnection(); Admin admin = hbase.getAdmin()) {
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        try {
          List<String> words = Arrays.asList(line.split("\t", -1));
          new Judge(hbase, admin, out).obey(words.get(0), TableName.valueOf(words.get(1)), words.subList(2, words.size()));
          out.println("OK");
        } catch (Throwable failure) {
          out.println(failure + "\nFAILED");
        }
        out.flush();
      }
    }
  }

  private void obey(String command, TableName table, List<String> words) throws Throwable {
    switch (command) {
      case "create" -> create(table, words.get(0).split(","), Integer.parseInt(words.get(1)), words.subList(2, words.size()));
      case "drop" -> drop(table);
      case "put" -> put(table, words);
      case "cells" -> cells(table);
      case "digest" -> digest(table);
      case "regions" -> regions(table).forEach(r -> out.println(Bytes.toStringBinary(r.getRegion().getStartKey()) + "\t" + r.getPort()));
      case "split" -> admin.splitRegionAsync(region(table, words.get(0)).getRegion().getRegionName(), Bytes.toBytes(words.get(0))).get();
      case "merge" -> admin.mergeRegionsAsync(words.stream().map(row -> regionName(table, row)).toArray(byte[][]::new), false).get();
      case "truncate" -> truncate(table);
      case "move" -> move(region(table, words.get(0)));
      case "grant" -> AccessControlClient.grant(hbase, table, words.get(0), null, null, Permission.Action.READ, Permission.Action.WRITE);
      case "java" -> out.println(Bytes.toStringBinary(javaBytes(words.get(0), words.get(1))));
      default -> throw new IllegalArgumentException(command);
    }
  }

  private void create(TableName table, String[] families, int versions, List<String> splitKeys) throws Exception {
    TableDescriptorBuilder descriptor = TableDescriptorBuilder.newBuilder(table);
    for (String family : families) {
      descriptor.setColumnFamily(ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(family)).setMaxVersions(versions).build());
    }
    if (splitKeys.isEmpty()) {
      admin.createTable(descriptor.build());
    } else {
      admin.createTable(descriptor.build(), splitKeys.stream().map(Bytes::toBytes).toArray(byte[][]::new));
    }
  }

  private void drop(TableName table) throws Exception {
    if (admin.tableExists(table)) {
      admin.disableTable(table);
      admin.deleteTable(table);
    }
  }

  /** Row, family, qualifier, value. */
  private void put(TableName name, List<String> words) throws Exception {
    byte[][] parts = words.stream().map(Bytes::toBytesBinary).toArray(byte[][]::new);
    try (Table table = hbase.getTable(name)) {
      table.put(new Put(parts[0]).addColumn(parts[1], parts[2], parts[3]));
    }
  }

  /** Every visible version, as row, column, timestamp and value. */
  private void cells(TableName name) throws Exception {
    try (Table table = hbase.getTable(name); ResultScanner rows = table.getScanner(new Scan().readAllVersions())) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          String column = Bytes.toString(CellUtil.cloneFamily(cell)) + ":" + Bytes.toString(CellUtil.cloneQualifier(cell));
          String value = Bytes.toStringBinary(CellUtil.cloneValue(cell));
          out.println(String.join("\t", Bytes.toStringBinary(row.getRow()), column, Long.toString(cell.getTimestamp()), value));
        }
      }
    }
  }

  /** The number of cells, and a hash of their rows, columns and values. */
  private void digest(TableName name) throws Exception {
    long count = 0;
    long hash = 0;
    try (Table table = hbase.getTable(name); ResultScanner rows = table.getScanner(new Scan().setCacheBlocks(false))) {
      for (Result row : rows) {
        hash = hash * 31 + Bytes.hashCode(row.getRow());
        for (Cell cell : row.rawCells()) {
          count++;
          hash = hash * 31 + Bytes.hashCode(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength());
          hash = hash * 31 + Bytes.hashCode(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength());
        }
      }
    }
    out.println(count + " " + hash);
  }

  private List<HRegionLocation> regions(TableName table) throws Exception {
    return hbase.getRegionLocator(table).getAllRegionLocations();
  }

  private HRegionLocation region(TableName table, String row) throws Exception {
    return hbase.getRegionLocator(table).getRegionLocation(Bytes.toBytes(row), true);
  }

  private byte[] regionName(TableName table, String row) {
    try {
      return region(table, row).getRegion().getRegionName();
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }

  private void truncate(TableName table) throws Exception {
    admin.disableTable(table);
    admin.truncateTable(table, true);
  }

  private void move(HRegionLocation region) throws Exception {
    ServerName other = admin.getRegionServers().stream().filter(server -> server.getPort() != region.getPort()).findAny().orElseThrow();
    admin.move(region.getRegion().getEncodedNameAsBytes(), other);
  }

  /** What a Java program would write for a value. */
  private static byte[] javaBytes(String type, String text) throws Exception {
    return switch (type) {
      case "boolean" -> Bytes.toBytes(Boolean.parseBoolean(text));
      case "tinyint", "smallint" -> Bytes.toBytes(Short.parseShort(text));
      case "int" -> Bytes.toBytes(Integer.parseInt(text));
      case "bigint" -> Bytes.toBytes(Long.parseLong(text));
      case "float" -> Bytes.toBytes(Float.parseFloat(text));
      case "double" -> Bytes.toBytes(Double.parseDouble(text));
      case "gbk" -> text.getBytes("GBK");
      default -> Bytes.toBytes(text);
    };
  }
}
