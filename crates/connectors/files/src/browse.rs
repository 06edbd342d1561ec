//! A look at a store's folders and files, before there is a job.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use karez_core::{Code, Error, Result};

use crate::FileOptions;
use crate::listing::{Selection, is_hidden, resolve};
use crate::store::{Entry, Hdfs, Local, Store, unreadable};
use crate::stream::Coding;

const SAMPLE_BYTES: u64 = 1 << 20;

pub struct Place {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) options: FileOptions,
}

impl Place {
    pub fn local(options: FileOptions) -> Result<Self> {
        if options.is_about_hdfs() {
            return Err(Error::job("LocalFile takes no options of HDFS").hint("use HdfsFile"));
        }
        Ok(Self {
            store: Arc::new(Local { working_directory: options.working_directory.clone().map(Into::into) }),
            options,
        })
    }

    pub fn hdfs(options: FileOptions) -> Result<Self> {
        let options = options.with_file_system_on_top();
        Ok(Self { store: Arc::new(Hdfs::new(&options)?), options })
    }

    /// Each name, with a file's size. Folders come first, and what a job would pass over is left out.
    pub fn browse(&self, folder: &str) -> Result<Vec<(String, Option<u64>)>> {
        let folder = resolve(&*self.store, folder, self.options.working_directory.as_deref())?;
        let folder = folder.to_string_lossy();
        if self.store.entry(&folder)? != Some(Entry::Folder) {
            return Err(unreadable(folder, "no such folder").hint("check the path and the working directory"));
        }
        let shown = self.store.children(&folder)?.into_iter().filter(|(name, _)| !is_hidden(name));
        let size = |entry| if let Entry::File(file) = entry { Some(file.size) } else { None };
        let mut entries: Vec<_> = shown.filter_map(|(name, entry)| Some((name, size(entry.ok()?)))).collect();
        entries.sort_by(|a, b| (a.1.is_some(), &a.0).cmp(&(b.1.is_some(), &b.0)));
        Ok(entries)
    }

    /// The first lines of the first file at `path`.
    pub fn sample(&self, path: &str, count: usize) -> Result<Vec<Vec<u8>>> {
        let listed = Selection::new(self.store.clone(), path, &self.options)?.list()?.files;
        let file = listed
            .iter()
            .find(|file| file.size > 0)
            .ok_or_else(|| Error::new(Code::Source, format!("{path} has no data")))?;
        let coding = Coding::new(self.store.clone(), &self.options)?;
        let lines =
            BufReader::new(coding.open(file, 0..file.size, 0)?.bytes.take(SAMPLE_BYTES)).split(b'\n').take(count);
        lines.map(|line| line.map_err(|error| coding.failure(file, error))).collect()
    }
}
