package karez.flink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import karez.flink.Note.Kind;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.core.io.InputStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One subtask: translates between the lines of its {@link Worker} and the coordinator's notes.
 * It outlasts a worker that has finished, so checkpoints go on and its metrics stay in view.
 */
final class Slot implements SourceReader<Void, SourceSplit>, Worker.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Slot.class);
    private static final Pattern HEAD =
            Pattern.compile("event |send (\\d{1,9}) |metric (\\w+) (-?\\d+(?:\\.\\d+)?(?:[eE][-+]?\\d+)?)$");

    private final SourceReaderContext context;
    private final Link<Void> link;
    private final Map<String, Number> metrics = new ConcurrentHashMap<>();
    private final Map<Integer, List<byte[]>> unfinished = new HashMap<>();
    private final CompletableFuture<Void> end = new CompletableFuture<>();

    /** Bounds what this slot has on its way, which spares the JobManager's heap and its heartbeats. */
    private final Semaphore credit = new Semaphore(4 * Note.PIECE);

    private Worker worker;
    private volatile Throwable failure;

    Slot(SourceReaderContext context) {
        this.context = context;
        link = new Link<>(note -> {
            context.sendSourceEventToCoordinator(note);
            return null;
        });
    }

    @Override
    public void start() {
        for (String name : Arrays.asList("rows", "bytes", "lag_seconds")) {
            metrics.put(name, 0L);
            context.metricGroup().gauge(name, () -> metrics.get(name));
        }
        link.send(new Note(Kind.HELLO));
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        Note note = (Note) event;
        link.accept(note);
        switch (note.kind) {
            case START:
                String temporary = ConfigurationUtils.parseTempDirectories(context.getConfiguration())[0];
                worker = new Worker(context.getIndexOfSubtask(), context.currentParallelism(), Paths.get(temporary), this);
                worker.start();
                break;
            case PART:
            case LAST:
                join(note);
                break;
            case CREDIT:
                credit.release(note.value);
                break;
            case STOP:
                worker.tell("stop", Collections.emptyList());
                break;
            case END:
                end.complete(null);
                break;
            default:
                throw new IllegalStateException("unexpected " + note.kind);
        }
    }

    private void join(Note note) {
        unfinished.computeIfAbsent(note.value, from -> new ArrayList<>()).add(note.text);
        if (note.kind == Kind.LAST) {
            worker.tell("message " + note.value + " ", unfinished.remove(note.value));
        }
    }

    @Override
    public List<SourceSplit> snapshotState(long checkpoint) {
        if (worker != null) {
            worker.tell("checkpoint", Collections.emptyList());
        }
        return Collections.emptyList();
    }

    @Override
    public void said(byte[] line) throws InterruptedException {
        Matcher head = HEAD.matcher(new String(line, 0, Math.min(line.length, 400), ISO_8859_1));
        if (!head.lookingAt()) {
            LOG.warn("Ignored a line of {} bytes from the worker", line.length); // its text may be secret
        } else if (head.group(2) != null) {
            metrics.replace(head.group(2), number(head.group(3)));
        } else {
            cut(head.group(1) == null ? Note.CLIENT : Integer.parseInt(head.group(1)), line, head.end());
        }
    }

    private static Number number(String text) {
        if (text.matches("-?\\d{1,18}")) {
            return Long.valueOf(text);
        }
        return Double.valueOf(text);
    }

    private void cut(int peer, byte[] line, int start) throws InterruptedException {
        if (peer >= context.currentParallelism()) {
            throw new IllegalArgumentException("there is no worker " + peer);
        }
        int from = start;
        do {
            int to = Math.min(line.length, from + Note.PIECE);
            Note note = new Note(to == line.length ? Kind.LAST : Kind.PART, peer, Arrays.copyOfRange(line, from, to));
            credit.acquire(note.cost());
            link.send(note);
            from = to;
        } while (from < line.length);
    }

    @Override
    public void exited(int status, String complaint) {
        link.send(new Note(Kind.EXIT, status, complaint.getBytes(UTF_8)));
    }

    @Override
    public void broke(Throwable cause) {
        failure = cause;
        end.complete(null);
    }

    @Override
    public InputStatus pollNext(ReaderOutput<Void> output) {
        boolean ended = end.isDone(); // read first, or a failure in between would pass for the end
        if (failure != null) {
            throw new IllegalStateException("cannot supervise the worker", failure);
        }
        return ended ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        return end;
    }

    @Override
    public void close() {
        if (worker != null) {
            worker.kill();
        }
    }

    @Override
    public void addSplits(List<SourceSplit> splits) {}

    @Override
    public void notifyNoMoreSplits() {}
}
