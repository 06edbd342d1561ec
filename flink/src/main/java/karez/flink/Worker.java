package karez.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.flink.util.function.ThrowingRunnable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One {@code karez slot} process. Each of its pipes has a thread, so that Flink never waits on it. */
final class Worker {
    /** The exit status after which a restart cannot help. */
    static final int FAILED_FOR_GOOD = 3;

    private static final Logger LOG = LoggerFactory.getLogger(Worker.class);

    /** Called from the worker's threads. The exit comes after every line. */
    interface Listener {
        void said(byte[] line) throws InterruptedException;

        void exited(int status, String complaint);

        void broke(Throwable cause);
    }

    private final int index;
    private final int count;
    private final Path temporary;
    private final Listener listener;
    private final BlockingQueue<List<byte[]>> input = new LinkedBlockingQueue<>();
    private Thread supervisor;
    private Process process;
    private volatile boolean killed;
    private volatile boolean deaf;
    private volatile String complaint = "";

    Worker(int index, int count, Path temporary, Listener listener) {
        this.index = index;
        this.count = count;
        this.temporary = temporary;
        this.listener = listener;
    }

    void start() {
        supervisor = thread("stdout", this::supervise);
    }

    /** Queues one line for the process, which need not be up yet. */
    void tell(String head, List<byte[]> pieces) {
        if (!deaf) {
            input.add(line(head, pieces));
        }
    }

    void kill() {
        synchronized (this) {
            killed = true;
            if (process != null) {
                process.destroyForcibly(); // this closes its pipes too
            }
        }
        supervisor.interrupt();
        try {
            supervisor.join(5000); // Flink closes our class loader next
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
        }
    }

    private void supervise() throws IOException, InterruptedException {
        try (Payload payload = new Payload(temporary)) {
            byte[] job = payload.unpack();
            try {
                spawn(payload.binary());
            } catch (IOException refused) {
                listener.exited(FAILED_FOR_GOOD, refused.getMessage() + " (does io.tmp.dirs allow programs to run?)");
                return;
            }
            Thread writer = thread("stdin", () -> write(job));
            try {
                Thread logger = thread("stderr", this::log);
                Lines lines = new Lines(process.getInputStream());
                for (byte[] line; (line = lines.next()) != null; ) {
                    payload.remove(); // it runs, and a TaskManager that is killed would leave the file behind
                    listener.said(line);
                }
                int status = process.waitFor();
                logger.join(1000);
                if (!killed) {
                    listener.exited(status, complaint);
                }
            } finally {
                writer.interrupt();
            }
        }
    }

    private void spawn(Path binary) throws IOException, InterruptedException {
        for (int tries = 1; ; tries++) {
            try {
                synchronized (this) {
                    if (killed) {
                        throw new InterruptedException();
                    }
                    process = new ProcessBuilder(binary.toString(), "slot").start();
                    return;
                }
            } catch (IOException refused) {
                // "Text file busy", if another slot forked while this one still had the file open.
                if (tries == 10) {
                    throw refused;
                }
                Thread.sleep(100);
            }
        }
    }

    private void write(byte[] job) {
        try (OutputStream stdin = process.getOutputStream()) {
            List<byte[]> line = line(index + " " + count + "\n", Collections.singletonList(job));
            while (true) {
                for (byte[] piece : line) {
                    stdin.write(piece);
                }
                stdin.write('\n');
                stdin.flush();
                line = input.take();
            }
        } catch (IOException | InterruptedException ended) {
            deaf = true; // the exit status will say why
            input.clear();
        }
    }

    private void log() throws IOException {
        Lines lines = new Lines(process.getErrorStream());
        for (byte[] line; (line = lines.next()) != null; ) {
            String text = new String(line, UTF_8);
            LOG.info("worker {}: {}", index, text);
            if (!text.trim().isEmpty()) {
                complaint = text.substring(0, Math.min(text.length(), 4000));
            }
        }
    }

    private static List<byte[]> line(String head, List<byte[]> pieces) {
        List<byte[]> line = new ArrayList<>(pieces);
        line.add(0, head.getBytes(UTF_8));
        return line;
    }

    private Thread thread(String pipe, ThrowingRunnable<Exception> body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Throwable cause) {
                if (!killed) {
                    listener.broke(cause);
                }
            }
        }, "karez " + index + " " + pipe);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
