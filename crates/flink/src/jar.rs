//! The jar that is uploaded: the launcher, with the binary and the job added.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

use karez_core::{Code, Error, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const LAUNCHER: &str = "karez-flink.jar";

pub struct Package {
    pub launcher: PathBuf,
    /// One line.
    pub job: String,
}

impl Package {
    pub fn launcher() -> Result<PathBuf> {
        let binary = std::env::current_exe().map_err(|error| Error::internal(error.to_string()))?;
        let launcher =
            std::env::var_os("KAREZ_FLINK_JAR").map_or_else(|| binary.with_file_name(LAUNCHER), PathBuf::from);
        if !launcher.is_file() {
            return Err(Error::job(format!("the Flink launcher {} is missing", launcher.display())).hint(format!(
                "take {LAUNCHER} from the release package or build it with `mvn package` in flink/, and put it there or name it in KAREZ_FLINK_JAR"
            )));
        }
        Ok(launcher)
    }

    fn write_jar(&self) -> io::Result<File> {
        let mut jar = ZipWriter::new(tempfile::tempfile()?);
        jar.merge_archive(ZipArchive::new(File::open(&self.launcher)?)?)?;
        // Flink's network is quicker than packing would be.
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        jar.start_file("karez", stored)?;
        io::copy(&mut File::open(karez_core::this_program()?)?, &mut jar)?;
        jar.start_file("job", stored)?;
        jar.write_all(self.job.as_bytes())?;
        let mut file = jar.finish()?;
        file.rewind().map(|()| file)
    }

    /// The content type and the body of the upload. Neither file has a name on disk.
    pub(crate) fn form(&self) -> Result<(String, File)> {
        let edge = format!("{:032x}", fastrand::u128(..));
        let write = || {
            let mut form = tempfile::tempfile()?;
            write!(
                form,
                "--{edge}\r\nContent-Disposition: form-data; name=\"jarfile\"; filename=\"karez.jar\"\r\n\r\n"
            )?;
            io::copy(&mut self.write_jar()?, &mut form)?;
            write!(form, "\r\n--{edge}--\r\n")?;
            form.rewind().map(|()| form)
        };
        let form = write()
            .map_err(|error: io::Error| Error::new(Code::Worker, format!("cannot pack the job for Flink: {error}")))?;
        Ok((format!("multipart/form-data; boundary={edge}"), form))
    }
}
