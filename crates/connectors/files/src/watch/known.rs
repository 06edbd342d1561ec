//! The files that a watched table has, and what a file that is not among them calls for.

use foldhash::HashMap;
use karez_core::{Code, Error, Memo, Result, from_json, to_json};

use crate::appended::Loaded;
use crate::options::ChangedFiles;
use crate::store::File;
use crate::table::FileTable;

pub struct Known {
    by_path: HashMap<String, Loaded>,
    /// A path for each birth, by which a renamed file is found.
    births: HashMap<String, String>,
    keyed: bool,
}

pub struct Verdict {
    pub loads: bool,
    /// For the ledger, under the file's path.
    pub mark: String,
    pub notice: Option<String>,
}

impl Known {
    pub fn new(marks: &Memo, keyed: bool) -> Result<Self> {
        let mut known = Self { by_path: HashMap::default(), births: HashMap::default(), keyed };
        marks.iter().try_for_each(|(path, mark)| from_json(&mark.value).map(|loaded| known.add(path, loaded)))?;
        Ok(known)
    }

    fn add(&mut self, path: &str, loaded: Loaded) {
        self.births.extend(loaded.birth.clone().map(|birth| (birth, path.into())));
        self.by_path.insert(path.into(), loaded);
    }

    pub fn has(&self, file: &File) -> bool {
        self.by_path.get(&file.path).is_some_and(|loaded| loaded.is_of(file))
    }

    /// Reads the file, since its content decides, and takes note of it.
    pub fn judge(&mut self, files: &FileTable, file: &File) -> Result<Verdict> {
        let now = Loaded::of(files, file)?;
        let renamed = file.birth.as_ref().and_then(|birth| self.births.get(birth));
        // An empty file has given no rows, whatever becomes of it.
        let earlier: Vec<&Loaded> = [Some(&file.path), renamed]
            .into_iter()
            .filter_map(|path| self.by_path.get(path?))
            .filter(|loaded| loaded.size > 0)
            .collect();
        let changed = |outcome: &str| Some(format!("{} has changed since it was loaded, {outcome}", file.path));
        let (loads, notice) = match files.options.changed_files {
            _ if earlier.is_empty() => (true, None),
            _ if earlier.iter().any(|loaded| loaded.hash == now.hash) => (false, None),
            Some(ChangedFiles::Ignore) => (false, changed("and is passed over")),
            _ if self.keyed => (true, changed("so it is loaded again")),
            _ => {
                return Err(Error::new(
                    Code::Source,
                    changed("and the target has no key to tell its old rows by").expect("given"),
                )
                .hint("give the table a key, set `changed_files = ignore`, or reload it after `karez state reset`"));
            }
        };
        let mark = to_json(&now);
        self.add(&file.path, now);
        Ok(Verdict { loads, mark, notice })
    }
}
