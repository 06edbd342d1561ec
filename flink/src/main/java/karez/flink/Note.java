package karez.flink;

import org.apache.flink.api.connector.source.SourceEvent;

/** What a slot and the coordinator tell each other. It has no toString(), since Flink logs that. */
final class Note implements SourceEvent {
    private static final long serialVersionUID = 1;

    /** The most text in one note, well under Flink's RPC frame. */
    static final int PIECE = 512 << 10;

    /** The peer of a line that is meant for the client. */
    static final int CLIENT = -1;

    enum Kind {
        /** From a slot: it is ready. */
        HELLO,
        /** From a slot: its process ended with status {@code value}, and the text is its last complaint. */
        EXIT,
        /** Either way: a piece of a line, to or from the peer {@code value}. More will follow. */
        PART,
        /** Either way: the piece that ends the line. */
        LAST,
        /** To a slot: a piece that cost {@code value} has left the JobManager. */
        CREDIT,
        /** To a slot: all are ready, so start the process. */
        START,
        /** To slot 0: the client asks for a stop. */
        STOP,
        /** To a slot: the job is finished. */
        END
    }

    final Kind kind;
    final int value;
    final byte[] text;

    /** Its place among the notes of one {@link Link}. */
    long number;

    Note(Kind kind, int value, byte[] text) {
        this.kind = kind;
        this.value = value;
        this.text = text;
    }

    Note(Kind kind) {
        this(kind, 0, new byte[0]);
    }

    /** Roughly the memory that it takes on its way. */
    int cost() {
        return text.length + 4096;
    }
}
