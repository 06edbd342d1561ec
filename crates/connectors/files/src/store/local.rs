use std::fs::{self, Metadata};
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use karez_core::{Code, Error, Result, digest};

use super::{Entry, File, Store, Writing, child, unreadable};

pub struct Local {
    /// No link may lead out of it.
    pub working_directory: Option<PathBuf>,
}

fn entry(path: String, metadata: &Metadata) -> Result<Entry> {
    if metadata.is_dir() {
        return Ok(Entry::Folder);
    }
    if !metadata.is_file() {
        return Err(unreadable(path, "it is not a regular file, so a load of it could not resume"));
    }
    let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
    let birth = metadata.created().ok().map(|created| digest(&format!("{} {created:?}", metadata.ino())));
    Ok(Entry::File(File { path, size: metadata.len(), stamp: digest(&(metadata.ino(), times)), birth }))
}

impl Local {
    fn confine(&self, path: &Path) -> Result<()> {
        let Some(folder) = &self.working_directory else { return Ok(()) };
        let real = |path: &Path| path.canonicalize().map_err(|error| unreadable(path.display(), error));
        if real(path)?.starts_with(real(folder)?) {
            return Ok(());
        }
        Err(Error::new(Code::Denied, format!("{} leads out of the working directory", path.display())))
    }
}

impl Store for Local {
    fn prefix(&self) -> &str {
        ""
    }

    fn changes_in_place(&self) -> bool {
        true
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        match fs::metadata(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(unreadable(path, error)),
            Ok(metadata) => self.confine(Path::new(path)).and_then(|()| entry(path.into(), &metadata)).map(Some),
        }
    }

    fn children(&self, folder: &str) -> Result<Vec<(String, Result<Entry>)>> {
        let mut children = Vec::new();
        let listed = match fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| unreadable(folder, error))?,
        };
        for found in listed {
            let name = found.file_name().to_string_lossy().into_owned();
            let path = child(folder, &name);
            let entry = match found.metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => Err(unreadable(path, error)),
                _ if found.file_name() != *name => Err(unreadable(path, "its name is not UTF-8").hint("rename it")),
                Ok(link) if link.is_symlink() => {
                    self.entry(&path).and_then(|entry| entry.ok_or_else(|| unreadable(path, "the link leads nowhere")))
                }
                Ok(metadata) => entry(path, &metadata),
            };
            children.push((name, entry));
        }
        Ok(children)
    }

    fn open(&self, file: &File, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let opened = fs::File::open(&file.path).and_then(|mut raw| raw.seek(SeekFrom::Start(range.start)).map(|_| raw));
        let raw = opened.map_err(|error| self.check_unchanged(file).err().unwrap_or(unreadable(&file.path, error)))?;
        Ok(Box::new(raw.take(range.end.saturating_sub(range.start))))
    }

    /// A writer can set the modification time back, but not the change time.
    fn writing(&self, file: &File) -> Result<Writing> {
        let Some(now) = fs::metadata(&file.path).ok().filter(|_| self.is_unchanged(file).unwrap_or(false)) else {
            return Ok(Writing::Open);
        };
        let changed = UNIX_EPOCH + Duration::new(now.ctime().max(0) as u64, now.ctime_nsec() as u32);
        Ok(Writing::QuietFor(changed.elapsed().unwrap_or_default()))
    }
}
