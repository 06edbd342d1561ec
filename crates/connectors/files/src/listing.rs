//! Which files a table has.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use karez_core::{Code, Error, Result};
use regex::Regex;

use crate::options::{DiscoveryMode, FileOptions};
use crate::store::{Entry, File, Store, child, unreadable};

const TEMPORARY_ENDINGS: [&str; 8] =
    [".tmp", ".temp", ".part", ".filepart", ".crdownload", ".inprogress", "._COPYING_", "~"];

pub struct Listing {
    /// By path, which is their source order.
    pub files: Vec<File>,
    passed_over: Vec<String>,
}

impl Listing {
    pub fn notices(&self, selection: &Selection) -> Vec<String> {
        let passed_over = self
            .passed_over
            .first()
            .map(|first| format!("passed over {} hidden or temporary names, such as {first}", self.passed_over.len()));
        passed_over
            .into_iter()
            .chain(self.files.is_empty().then(|| format!("{} has no files to read", selection.address())))
            .collect()
    }
}

pub struct Selection {
    store: Arc<dyn Store>,
    path: PathBuf,
    filter: Option<Regex>,
    extension: Option<String>,
    recursive: bool,
    /// A pattern may match nothing yet.
    waits: bool,
}

fn is_pattern(part: &Path) -> bool {
    part.to_string_lossy().contains(['*', '?', '[', '{'])
}

/// Names that tools give to what is not data, or not whole yet.
pub fn is_hidden(name: &str) -> bool {
    let markers = ["_SUCCESS", "_temporary", "_committed", "_started", "_spark_metadata", "_tmp.", ".", "~$"];
    markers.iter().any(|marker| name.starts_with(marker)) || TEMPORARY_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// The absolute form of a `path` option, which must stay inside the working directory if there is one.
pub fn resolve(store: &dyn Store, path: &str, working_directory: Option<&str>) -> Result<PathBuf> {
    let is_local = store.prefix().is_empty();
    let path = Path::new(path.strip_prefix(if is_local { "file://" } else { store.prefix() }).unwrap_or(path));
    let bad = |reason: String| Error::option("path", format!("bad `path`: {reason}"));
    let absolute = |path: &Path| match is_local || path.has_root() {
        true => {
            Ok(std::path::absolute(path).map_err(|error| bad(error.to_string()))?.components().collect::<PathBuf>())
        }
        false => Err(bad(format!("{} does not start with / or {}/", path.display(), store.prefix()))),
    };
    let Some(folder) = working_directory else { return absolute(path) };
    let folder = absolute(Path::new(folder))?;
    let inside = absolute(&folder.join(path))?;
    match inside.strip_prefix(&folder) {
        Ok(rest) if rest.components().all(|part| part != Component::ParentDir) => Ok(inside),
        _ => Err(bad(format!("{} leads out of the working directory", path.display()))),
    }
}

impl Selection {
    pub fn new(store: Arc<dyn Store>, path: &str, options: &FileOptions) -> Result<Self> {
        let filter = options.file_filter_pattern.as_ref().map(|pattern| Regex::new(&format!("^(?:{pattern})$")));
        let filter = filter.transpose().map_err(|error| {
            Error::option("file_filter_pattern", format!("`file_filter_pattern` is not a regular expression: {error}"))
                .hint("write .*\\\\.csv for *.csv, or put the pattern in `path`")
        })?;
        Ok(Self {
            path: resolve(&*store, path, options.working_directory.as_deref())?,
            store,
            filter,
            extension: options
                .filename_extension
                .as_ref()
                .map(|ending| format!(".{}", ending.trim_start_matches('.').to_lowercase())),
            recursive: options.recursive_file_scan.unwrap_or(true),
            waits: options.discovery_mode == Some(DiscoveryMode::Continuous),
        })
    }

    pub fn address(&self) -> String {
        format!("{}{}", self.store.prefix(), self.path.display())
    }

    /// The part of the path before any pattern.
    fn root(&self) -> &Path {
        let exists = |path: &Path| matches!(self.store.entry(&path.to_string_lossy()), Ok(Some(_)));
        self.path.ancestors().find(|ancestor| !is_pattern(ancestor) || exists(ancestor)).unwrap_or(&self.path)
    }

    /// A name for the table: the file's or the folder's, without endings.
    pub fn stem(&self) -> String {
        self.root().file_prefix().map_or("files".into(), |stem| stem.to_string_lossy().into_owned())
    }

    fn pattern(&self, root: &Path) -> Result<Option<GlobMatcher>> {
        let pattern = self.path.strip_prefix(root).expect("an ancestor").to_string_lossy();
        let glob = (!pattern.is_empty()).then(|| GlobBuilder::new(&pattern).literal_separator(true).build());
        let glob =
            glob.transpose().map_err(|error| Error::option("path", format!("bad pattern in `path`: {error}")))?;
        Ok(glob.map(|glob| glob.compile_matcher()))
    }

    fn wants(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.filter.as_ref().is_none_or(|filter| filter.is_match(name) || filter.is_match(path))
            && self.extension.as_ref().is_none_or(|ending| name.to_lowercase().ends_with(ending))
    }

    pub fn list(&self) -> Result<Listing> {
        let root = self.root();
        let (pattern, top) = (self.pattern(root)?, root.to_string_lossy().into_owned());
        let at_path = |error: Error| Error { option: Some("path"), ..error.hint("check `path`") };
        let steps = self.path.components().count() - root.components().count();
        let reach = if self.address().contains("**") { usize::MAX } else { steps };
        let (mut listing, mut folders) = (Listing { files: Vec::new(), passed_over: Vec::new() }, Vec::new());
        match self.store.entry(&top)?.ok_or_else(|| at_path(unreadable(&top, "no such file or folder")))? {
            Entry::File(file) => listing.files.extend((pattern.is_none() && self.wants(&top)).then_some(file)),
            Entry::Folder => folders.push((top.clone(), 1, pattern.is_none())),
        }
        // A folder that matches the pattern is read like one that `path` names.
        while let Some((folder, depth, inside_match)) = folders.pop() {
            for (name, entry) in self.store.children(&folder)? {
                let (path, is_folder) = (child(&folder, &name), matches!(entry, Ok(Entry::Folder)));
                let matches = |pattern: &GlobMatcher| pattern.is_match(path[top.len()..].trim_start_matches('/'));
                let matched = inside_match || pattern.as_ref().is_some_and(matches);
                let is_wanted = matched && (is_folder || self.wants(&path));
                if is_hidden(&name) {
                    listing.passed_over.extend(is_wanted.then_some(path));
                } else if is_folder && (depth < reach || matched) && (depth <= reach || self.recursive) {
                    folders.push((path, depth + 1, matched));
                } else if is_wanted && let Entry::File(file) = entry? {
                    listing.files.push(file);
                }
            }
        }
        if listing.files.is_empty() && pattern.is_some() && !self.waits {
            return Err(at_path(Error::new(Code::Source, format!("no file matches {}", self.address()))));
        }
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listing)
    }
}
