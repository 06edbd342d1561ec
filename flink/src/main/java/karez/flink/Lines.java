package karez.flink;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/** Splits bytes at newlines. BufferedReader would also split at returns, and take half a line for a whole. */
final class Lines {
    private final InputStream input;
    private final byte[] buffer = new byte[1 << 16];
    private int start;
    private int end;

    Lines(InputStream input) {
        this.input = input;
    }

    /** The next whole line, or null. One that the writer's death cut short is dropped. */
    byte[] next() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        return read(line) ? line.toByteArray() : null;
    }

    /** The first line, with or without its newline. */
    byte[] first() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        read(line);
        return line.toByteArray();
    }

    private boolean read(ByteArrayOutputStream line) throws IOException {
        while (end >= 0) {
            for (int at = start; at < end; at++) {
                if (buffer[at] == '\n') {
                    line.write(buffer, start, at - start);
                    start = at + 1;
                    return true;
                }
            }
            line.write(buffer, start, end - start);
            start = 0;
            end = input.read(buffer);
        }
        return false;
    }
}
