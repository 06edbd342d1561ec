//! Which files a table has.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use karez_core::{Code, Error, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::options::FileOptions;

const TEMPORARY_ENDINGS: [&str; 7] = [".tmp", ".temp", ".part", ".filepart", ".crdownload", "._COPYING_", "~"];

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

impl File {
    fn new(path: &Path, metadata: &Metadata) -> Result<Self> {
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        let birth = metadata
            .created()
            .ok()
            .map(|created| format!("{} {created:?}", metadata.ino()))
            .map(|text| karez_core::digest(&text));
        let path = path.to_str().ok_or_else(|| {
            Error::new(Code::Source, format!("the name of {} is not UTF-8", path.display())).hint("rename the file")
        })?;
        Ok(Self { path: path.into(), size: metadata.len(), stamp: karez_core::digest(&(metadata.ino(), times)), birth })
    }

    pub fn check_unchanged(&self) -> Result<()> {
        let path = Path::new(&self.path);
        if path.metadata().ok().and_then(|now| Self::new(path, &now).ok()).as_ref() == Some(self) {
            return Ok(());
        }
        Err(Error::new(Code::SourceChanged, format!("{} changed while it was being read", self.path))
            .hint("let its writer finish first; a file that is written under a name ending in .tmp and then renamed is always whole"))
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

pub struct Listing {
    /// By path, which is their source order.
    pub files: Vec<File>,
    passed_over: Vec<PathBuf>,
}

impl Listing {
    pub fn notices(&self, selection: &Selection) -> Vec<String> {
        let passed_over = self.passed_over.first().map(|first| {
            format!("passed over {} hidden or temporary names, such as {}", self.passed_over.len(), first.display())
        });
        passed_over
            .into_iter()
            .chain(self.files.is_empty().then(|| format!("{} has no files to read", selection.address())))
            .collect()
    }
}

pub struct Selection {
    path: PathBuf,
    filter: Option<Regex>,
    extension: Option<String>,
    recursive: bool,
}

fn is_pattern(part: &Path) -> bool {
    part.to_string_lossy().contains(['*', '?', '[', '{'])
}

/// Names that tools give to what is not data, or not whole yet.
fn is_hidden(name: &str) -> bool {
    let marker = ["_SUCCESS", "_temporary", "_committed", "_started"].iter().any(|marker| name.starts_with(marker));
    marker || name.starts_with('.') || name.starts_with("~$") || TEMPORARY_ENDINGS.iter().any(|end| name.ends_with(end))
}

impl Selection {
    pub fn new(path: &str, options: &FileOptions) -> Result<Self> {
        let filter = options.file_filter_pattern.as_ref().map(|pattern| Regex::new(&format!("^(?:{pattern})$")));
        let filter = filter.transpose().map_err(|error| {
            Error::option("file_filter_pattern", format!("`file_filter_pattern` is not a regular expression: {error}"))
                .hint("write .*\\\\.csv for *.csv, or put the pattern in `path`")
        })?;
        let path = std::path::absolute(path.strip_prefix("file://").unwrap_or(path));
        Ok(Self {
            path: path.map_err(|error| Error::option("path", format!("bad `path`: {error}")))?.components().collect(),
            filter,
            extension: options
                .filename_extension
                .as_ref()
                .map(|ending| format!(".{}", ending.trim_start_matches('.').to_lowercase())),
            recursive: options.recursive_file_scan.unwrap_or(true),
        })
    }

    pub fn address(&self) -> String {
        self.path.display().to_string()
    }

    /// The part of the path before any pattern.
    fn root(&self) -> &Path {
        self.path.ancestors().find(|ancestor| !is_pattern(ancestor) || ancestor.exists()).unwrap_or(&self.path)
    }

    /// A name for the table: the file's or the folder's, without endings.
    pub fn stem(&self) -> String {
        self.root().file_prefix().map_or("files".into(), |stem| stem.to_string_lossy().into_owned())
    }

    fn pattern(&self) -> Result<Option<GlobMatcher>> {
        let pattern = self.path.strip_prefix(self.root()).expect("an ancestor").to_string_lossy();
        let glob = (!pattern.is_empty()).then(|| GlobBuilder::new(&pattern).literal_separator(true).build());
        let glob =
            glob.transpose().map_err(|error| Error::option("path", format!("bad pattern in `path`: {error}")))?;
        Ok(glob.map(|glob| glob.compile_matcher()))
    }

    fn wants(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.filter.as_ref().is_none_or(|filter| filter.is_match(&name) || filter.is_match(&path.to_string_lossy()))
            && self.extension.as_ref().is_none_or(|ending| name.to_lowercase().ends_with(ending))
    }

    pub fn list(&self) -> Result<Listing> {
        let (root, pattern) = (self.root(), self.pattern()?);
        let at_path = |error: Error| Error { option: Some("path"), ..error };
        root.metadata().map_err(|error| at_path(unreadable(root.display(), error).hint("check `path`")))?;
        let steps = self.path.components().count() - root.components().count();
        let reach = if self.address().contains("**") { usize::MAX } else { steps };
        let mut listing = Listing { files: Vec::new(), passed_over: Vec::new() };
        let mut walk = walkdir::WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| unreadable(root.display(), error))?;
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            // A folder that matches the pattern is read like one that `path` names.
            let relative = path.strip_prefix(root).expect("under the root");
            let matched =
                pattern.as_ref().is_none_or(|pattern| relative.ancestors().any(|part| pattern.is_match(part)));
            let hidden = entry.depth() > 0 && is_hidden(&entry.file_name().to_string_lossy());
            if hidden && matched && (is_folder || self.wants(path)) {
                listing.passed_over.push(path.into());
            }
            if is_folder {
                if hidden || (entry.depth() >= reach && !matched) || (entry.depth() > reach && !self.recursive) {
                    walk.skip_current_dir();
                }
            } else if !hidden && matched && self.wants(path) {
                let metadata = path.metadata().map_err(|error| unreadable(path.display(), error))?;
                if !metadata.is_file() {
                    return Err(unreadable(
                        path.display(),
                        "it is not a regular file, so a load of it could not resume",
                    ));
                }
                listing.files.push(File::new(path, &metadata)?);
            }
        }
        if listing.files.is_empty() && pattern.is_some() {
            return Err(at_path(
                Error::new(Code::Source, format!("no file matches {}", self.address())).hint("check `path`"),
            ));
        }
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listing)
    }
}
