//! Where files are kept. Paths are absolute, with slashes.

mod hdfs;
mod local;
mod name_node;

use std::io::Read;
use std::ops::Range;
use std::time::Duration;

pub use hdfs::Hdfs;
use karez_core::{Code, Error, Result};
pub use local::Local;
use serde::{Deserialize, Serialize};

/// A file as it was when it was listed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub size: u64,
    /// Differs after any write, also one that keeps the size and sets the modification time back.
    pub stamp: String,
    /// Stays the same when the file is renamed, where the file system can tell.
    pub birth: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    File(File),
    Folder,
}

/// Whether a file's writer has finished.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Writing {
    Closed,
    /// Or it has changed since it was listed.
    Open,
    /// The store knows only how long ago it last changed.
    QuietFor(Duration),
}

pub trait Store: Send + Sync {
    /// What comes before a path in an address.
    fn prefix(&self) -> &str;

    /// A file that is open for reading can still change under its reader.
    fn changes_in_place(&self) -> bool;

    fn entry(&self, path: &str) -> Result<Option<Entry>>;

    /// By name. A folder that has just gone has none. A child that cannot be read matters only if it is wanted.
    fn children(&self, folder: &str) -> Result<Vec<(String, Result<Entry>)>>;

    /// A failure of the reader may carry an [`Error`].
    fn open(&self, file: &File, range: Range<u64>) -> Result<Box<dyn Read + Send>>;

    fn writing(&self, file: &File) -> Result<Writing>;

    fn is_unchanged(&self, file: &File) -> Result<bool> {
        Ok(matches!(self.entry(&file.path)?, Some(Entry::File(now)) if now == *file))
    }

    fn check_unchanged(&self, file: &File) -> Result<()> {
        if self.is_unchanged(file)? { Ok(()) } else { Err(file.in_flux("changed while it was being read")) }
    }
}

impl File {
    pub fn in_flux(&self, what: &str) -> Error {
        Error::new(Code::SourceChanged, format!("{} {what}", self.path))
            .hint("let its writer finish first; a file that is written under a name ending in .tmp and then renamed is always whole")
    }

    /// The `name=value` folders on its path.
    pub fn partitions(&self) -> impl Iterator<Item = (&str, &str)> {
        let folders = self.path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
        folders.filter_map(|folder| folder.split_once('=')).filter(|(name, _)| !name.is_empty())
    }
}

pub fn unreadable(path: impl std::fmt::Display, error: impl std::fmt::Display) -> Error {
    Error::new(Code::Source, format!("cannot read {path}: {error}"))
}

pub fn child(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}
