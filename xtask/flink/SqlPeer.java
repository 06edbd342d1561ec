import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Takes a config folder and SQL statements. Prints the seconds that the last one's job ran on the cluster. */
public final class SqlPeer {
  private SqlPeer() {}

  public static void main(String[] arguments) throws Exception {
    Configuration settings = GlobalConfiguration.loadConfiguration(arguments[0]);
    settings.setString("execution.target", "remote");
    settings.setString("execution.checkpointing.interval", "1s");
    settings.setString("parallelism.default", "2");
    // Both make Flink faster than its defaults do.
    settings.setString("pipeline.object-reuse", "true");
    settings.setString("table.exec.sink.upsert-materialize", "none");
    TableEnvironment environment = TableEnvironment.create(settings);
    TableResult last = null;
    for (String statement : Arrays.asList(arguments).subList(1, arguments.length)) {
      last = environment.executeSql(statement);
    }
    System.out.println(last.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime() / 1000.0);
    System.exit(0);
  }
}
