package karez.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** The latest events, and what is known of the clients that read them. */
final class Feed {
    private static final long CAPACITY = 16 << 20;
    private static final int OVERHEAD = 100;
    private static final int REPLY = 1 << 20;

    /** A client that is silent for this long has gone. */
    private static final long PATIENCE = TimeUnit.SECONDS.toNanos(5);

    private final TreeMap<Long, byte[]> events = new TreeMap<>();
    private final Map<Long, Client> clients = new HashMap<>();
    private long size;
    private boolean stop;

    /** Counts from the clock, so that a cursor from an earlier JobManager skips nothing. */
    private long next = System.currentTimeMillis() * 1000;

    /** Stands for whoever submitted the job until the first poll, which a short job could outrun. */
    private Client submitter = new Client(0);

    synchronized void add(byte[] event) {
        events.put(next++, event);
        size += event.length + OVERHEAD;
        while (size - event.length > CAPACITY) {
            size -= events.pollFirstEntry().getValue().length + OVERHEAD;
        }
    }

    /** Gives a line with the number of the first event that follows and the phase, and then a line for each event. */
    synchronized byte[] answer(Poll poll, String phase) {
        submitter = null;
        stop |= poll.stop;
        clients.values().removeIf(Client::gone);
        clients.put(poll.client, new Client(poll.cursor));

        Long first = events.ceilingKey(poll.cursor);
        ByteArrayOutputStream reply = new ByteArrayOutputStream();
        line(reply, ((first == null ? next : first) + " " + phase).getBytes(UTF_8));
        for (byte[] event : events.tailMap(poll.cursor).values()) {
            line(reply, event);
            if (reply.size() > REPLY) {
                break;
            }
        }
        return reply.toByteArray();
    }

    synchronized boolean stopAsked() {
        return stop;
    }

    /** Whether each client that is still there has shown, by its cursor, that it has every event. */
    synchronized boolean drained() {
        return events.isEmpty()
                || (submitter == null || submitter.gone())
                        && clients.values().stream().allMatch(client -> client.gone() || client.cursor >= next);
    }

    private static void line(ByteArrayOutputStream reply, byte[] text) {
        reply.write(text, 0, text.length);
        reply.write('\n');
    }

    private static final class Client {
        final long seen = System.nanoTime();
        final long cursor;

        Client(long cursor) {
            this.cursor = cursor;
        }

        boolean gone() {
            return System.nanoTime() - seen > PATIENCE;
        }
    }
}
