package karez.flink;

import java.util.function.Function;

/**
 * One end of the line between a slot and the coordinator. Flink reports a lost RPC only after a
 * timeout and delivers later ones meanwhile, so notes are numbered and none is taken after a gap.
 */
final class Link<T> {
    private final Function<Note, T> transport;
    private long sent;
    private long received;

    Link(Function<Note, T> transport) {
        this.transport = transport;
    }

    synchronized T send(Note note) {
        note.number = sent++;
        return transport.apply(note);
    }

    synchronized void accept(Note note) {
        if (note.number != received) {
            throw new IllegalStateException("a message between a slot and the JobManager was lost");
        }
        received++;
    }
}
