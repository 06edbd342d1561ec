package karez.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import karez.flink.Note.Kind;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.operators.coordination.CoordinationRequest;
import org.apache.flink.runtime.operators.coordination.CoordinationRequestHandler;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.apache.flink.runtime.source.event.SourceEventWrapper;
import org.apache.flink.streaming.api.operators.collect.CollectCoordinationResponse;
import org.apache.flink.util.FlinkException;

/** Runs in the JobManager: starts and ends the slots together, relays their lines, and answers the client. */
final class Coordinator implements OperatorCoordinator, CoordinationRequestHandler {
    /** The longest that a slow client can put off the end of the job. */
    private static final long HOLD = TimeUnit.SECONDS.toNanos(30);

    /**
     * Static, since Flink's adaptive scheduler makes a new coordinator at each restart. Each job has
     * its own class loader, so jobs do not share it.
     */
    private static final Feed FEED = new Feed();

    /** So many attempts in a row whose process dies soon after the start fail the job. */
    private static final int MAX_DEATHS = 5;

    private static final long SOON = TimeUnit.MINUTES.toNanos(1);
    private static final AtomicInteger DEATHS = new AtomicInteger();

    private final Context context;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Map<Integer, Member> members = new HashMap<>();

    /** Once this is set no event is added and no process starts, even if Flink restarts the slots. */
    private boolean over;

    private long overSince;
    private long startedAt;
    private boolean dying;
    private Throwable fatal;

    /** One attempt of one slot. */
    private static final class Member {
        final Link<CompletableFuture<?>> link;
        ByteArrayOutputStream event = new ByteArrayOutputStream();
        boolean ready;
        boolean started;
        boolean stopped;
        boolean finished;
        boolean ended;

        Member(SubtaskGateway gateway) {
            link = new Link<>(note -> gateway.sendEvent(new SourceEventWrapper(note)));
        }
    }

    Coordinator(Context context) {
        this.context = context;
    }

    @Override
    public synchronized void executionAttemptReady(int index, int attempt, SubtaskGateway gateway) {
        members.put(index, new Member(gateway));
    }

    @Override
    public synchronized void handleEventFromOperator(int index, int attempt, OperatorEvent event) {
        Member member = members.get(index);
        if (member == null || !(event instanceof SourceEventWrapper)) {
            return;
        }
        Note note = (Note) ((SourceEventWrapper) event).getSourceEvent();
        member.link.accept(note);
        if (note.kind == Kind.HELLO) {
            member.ready = true;
            startOnceAllAreReady();
        } else if (!over && note.kind == Kind.EXIT) {
            exited(index, member, note);
        } else if (!over) {
            relay(index, member, note);
        }
    }

    /** Flink deploys each slot as soon as it can, but a part of the workers would only wait for the rest. */
    private void startOnceAllAreReady() {
        long ready = members.values().stream().filter(member -> member.ready && !member.started).count();
        if (!over && ready == context.currentParallelism()) {
            startedAt = System.nanoTime();
            dying = false;
            for (Member member : members.values()) {
                member.started = true;
                member.link.send(new Note(Kind.START));
            }
            passStop();
        }
    }

    private void relay(int index, Member sender, Note note) {
        Note credit = new Note(Kind.CREDIT, note.cost(), new byte[0]);
        if (note.value == Note.CLIENT) {
            sender.event.write(note.text, 0, note.text.length);
            if (note.kind == Kind.LAST) {
                FEED.add(sender.event.toByteArray());
                sender.event = new ByteArrayOutputStream();
            }
            sender.link.send(credit);
        } else if (members.containsKey(note.value)) { // or else this attempt is already failing
            Note forward = new Note(note.kind, index, note.text);
            members.get(note.value).link.send(forward).thenRun(() -> sender.link.send(credit));
        }
    }

    private void exited(int index, Member member, Note note) {
        String complaint = new String(note.text, UTF_8);
        if (note.value != 0 && note.value != Worker.FAILED_FOR_GOOD) {
            complaint = "worker " + index + " ended with status " + note.value + ": " + complaint;
        }
        if (note.value == Worker.FAILED_FOR_GOOD || note.value != 0 && diesTooOften()) {
            fatal = new SuppressRestartsException(new FlinkException(complaint));
            beginEnd();
        } else if (note.value != 0) {
            context.failJob(new FlinkException(complaint));
        } else {
            member.finished = true;
            if (members.values().stream().filter(each -> each.finished).count() == context.currentParallelism()) {
                beginEnd();
            }
        }
    }

    private boolean diesTooOften() {
        if (!dying) {
            dying = true;
            DEATHS.set(System.nanoTime() - startedAt < SOON ? DEATHS.get() + 1 : 0);
        }
        return DEATHS.get() >= MAX_DEATHS;
    }

    private void beginEnd() {
        over = true;
        overSince = System.nanoTime();
        timer.scheduleWithFixedDelay(this::endOnceDrained, 0, 50, TimeUnit.MILLISECONDS);
    }

    /** The events vanish with the job, so it lasts until the clients have the last of them. */
    private synchronized void endOnceDrained() {
        if (timer.isShutdown() || !FEED.drained() && System.nanoTime() - overSince < HOLD) {
            return;
        }
        if (fatal != null) {
            context.failJob(fatal); // Flink ignores this while a failure is under way
            return;
        }
        for (Member member : members.values()) {
            if (member.ready && !member.ended) {
                member.ended = true;
                member.link.send(new Note(Kind.END));
            }
        }
    }

    @Override
    public synchronized CompletableFuture<CoordinationResponse> handleCoordinationRequest(CoordinationRequest poll) {
        boolean running = members.values().stream().anyMatch(member -> member.started);
        byte[] reply = FEED.answer((Poll) poll, over ? "over" : running ? "running" : "waiting");
        passStop();
        // A class of Flink's own, since a standby JobManager that passes the reply on cannot load ours.
        return CompletableFuture.completedFuture(new CollectCoordinationResponse("", 0, Collections.singletonList(reply)));
    }

    private void passStop() {
        Member first = members.get(0);
        if (FEED.stopAsked() && first != null && first.started && !first.stopped && !over) {
            first.stopped = true;
            first.link.send(new Note(Kind.STOP));
        }
    }

    /** Left alone, Flink would restart only this slot. There is no reason when it was merely cancelled. */
    @Override
    public synchronized void executionAttemptFailed(int index, int attempt, Throwable reason) {
        members.remove(index);
        if (reason != null) {
            context.failJob(reason);
        }
    }

    @Override
    public synchronized void resetToCheckpoint(long checkpoint, byte[] state) {
        members.clear();
    }

    @Override
    public void checkpointCoordinator(long checkpoint, CompletableFuture<byte[]> state) {
        state.complete(new byte[0]);
    }

    @Override
    public synchronized void close() {
        timer.shutdownNow();
    }

    @Override
    public void start() {}

    @Override
    public void subtaskReset(int index, long checkpoint) {}

    @Override
    public void notifyCheckpointComplete(long checkpoint) {}
}
