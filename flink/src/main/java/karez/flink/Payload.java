package karez.flink;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** The two entries that the client adds to this jar: the binary, put in a private folder, and the job. */
final class Payload implements AutoCloseable {
    private final Path folder;
    private boolean removed;

    Payload(Path temporary) throws IOException {
        folder = Files.createTempDirectory(temporary, "karez-slot-");
    }

    Path binary() {
        return folder.resolve("karez");
    }

    /** Writes the binary, and gives the job's line, which holds passwords and so stays in memory. */
    byte[] unpack() throws IOException {
        byte[] job = null;
        // Not as a resource: asked for "karez", Java may answer with the folder of these classes.
        URL jar = Payload.class.getProtectionDomain().getCodeSource().getLocation();
        try (ZipInputStream zip = new ZipInputStream(new BufferedInputStream(jar.openStream(), 1 << 16))) {
            for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
                if (entry.getName().equals("karez")) {
                    Files.copy(zip, binary());
                } else if (entry.getName().equals("job")) {
                    job = new Lines(zip).first();
                }
            }
        }
        if (job == null || !Files.exists(binary())) {
            throw new SuppressRestartsException(new IOException("this jar holds no job: use `karez run --flink`"));
        }
        Files.setPosixFilePermissions(binary(), PosixFilePermissions.fromString("r-x------"));
        return job;
    }

    void remove() throws IOException {
        if (!removed) {
            removed = true;
            Files.deleteIfExists(binary());
            Files.deleteIfExists(folder);
        }
    }

    @Override
    public void close() throws IOException {
        remove();
    }
}
