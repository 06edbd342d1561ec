package karez.flink;

import java.util.Collections;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphGenerator;

/** Submits a job of one operator, each of whose subtasks supervises one {@code karez slot}. */
public final class Launcher {
    /**
     * The client's address for the {@link Coordinator}. Flink 1 finds an operator by the hash of its
     * uid, and Flink 2 by the uid itself. This is the hash of "karez", so one URL serves both.
     */
    private static final String ADDRESS = "1a7b00d23f514539c0e9aa780271a52d";

    private static final int NODE = 1;

    private Launcher() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length != 3) {
            throw new IllegalArgumentException("expected NAME PARALLELISM CHECKPOINT_INTERVAL_MS");
        }
        int parallelism = Integer.parseInt(arguments[1]);
        Configuration settings = settings(arguments[0], Long.parseLong(arguments[2]));
        StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment(settings);

        // The node is added by hand, since fromSource() gives a source no coordinator of its own.
        StreamGraph graph = new StreamGraphGenerator(
                Collections.emptyList(), flink.getConfig(), flink.getCheckpointConfig(), settings).generate();
        graph.addSource(NODE, "default", null, new Operator(), null, Types.VOID, "karez");
        graph.setParallelism(NODE, parallelism, true);
        graph.setMaxParallelism(NODE, parallelism);
        graph.setTransformationUID(NODE, EnvironmentInformation.getVersion().startsWith("1.") ? "karez" : ADDRESS);
        flink.executeAsync(graph);
    }

    /** Names even Flink's defaults where the cluster's own choice would do harm. */
    private static Configuration settings(String name, long interval) {
        String unlimited = Integer.toString(Integer.MAX_VALUE);
        String[][] pairs = {
            {"pipeline.name", name},
            {"execution.runtime-mode", "STREAMING"},
            // Checkpoints are only a clock: they hold nothing, need no folder, and may fail.
            {"execution.checkpointing.interval", interval + " ms"},
            {"execution.checkpointing.min-pause", "0 ms"},
            {"execution.checkpointing.timeout", "1 min"},
            {"execution.checkpointing.storage", "jobmanager"},
            {"execution.checkpointing.externalized-checkpoint-retention", "NO_EXTERNALIZED_CHECKPOINTS"},
            {"execution.checkpointing.tolerable-failed-checkpoints", unlimited},
            {"execution.checkpointing.checkpoints-after-tasks-finish", "false"},
            {"state.backend.type", "hashmap"},
            {"state.changelog.enabled", "false"},
            {"restart-strategy.type", "exponential-delay"},
            {"restart-strategy.exponential-delay.initial-backoff", "1 s"},
            {"restart-strategy.exponential-delay.max-backoff", "10 s"},
            {"restart-strategy.exponential-delay.reset-backoff-threshold", "1 min"},
            {"restart-strategy.exponential-delay.attempts-before-reset-backoff", unlimited},
        };
        Configuration settings = new Configuration();
        for (String[] pair : pairs) {
            settings.setString(pair[0], pair[1]);
        }
        return settings;
    }
}
