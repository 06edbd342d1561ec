//! Keeps a table with no key from getting the same file's rows twice.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use karez_core::{Code, Error, Memo, Remembered, Result, SourcePlan, from_json, to_json};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::split::{self, Part};
use crate::store::File;
use crate::stream::Coding;
use crate::table::FileTable;

const WAYS_OUT: &str =
    "give the table a key, reload it after `karez state reset`, or append the whole file with --again";

/// The content decides, so a file that was only touched, copied again or renamed is still the same one.
#[derive(Serialize, Deserialize)]
pub struct Loaded {
    pub size: u64,
    stamp: String,
    pub birth: Option<String>,
    pub hash: String,
    #[serde(skip)]
    had_rejects: bool,
}

impl Loaded {
    pub fn of(files: &FileTable, file: &File) -> Result<Self> {
        Hasher::open(&files.coding, file)?.finish()
    }

    /// Without a look at the content.
    pub fn is_of(&self, file: &File) -> bool {
        self.stamp == file.stamp && self.size == file.size
    }
}

/// What is new in the files: all of a new or replaced one, and the end of one that grew.
pub fn unread_parts(files: &FileTable, listed: Vec<File>, memo: &Memo, plan: &mut SourcePlan) -> Result<Vec<Part>> {
    let read = |(path, known): (&String, &Remembered)| {
        Ok((path.clone(), Loaded { had_rejects: known.had_rejects, ..from_json(&known.value)? }))
    };
    let by_path: HashMap<String, Loaded> = memo.iter().map(read).collect::<Result<_>>()?;
    let mut by_size: Vec<&Loaded> = by_path.values().collect();
    by_size.sort_by_key(|earlier| earlier.size);
    // A file that was renamed and grew is known under each name. The largest is the latest.
    let by_birth: HashMap<&String, &Loaded> =
        by_size.into_iter().filter_map(|earlier| Some((earlier.birth.as_ref()?, earlier))).collect();
    let (mut parts, mut unchanged) = (Vec::new(), Vec::new());
    for file in listed {
        let same_path = by_path.get(&file.path);
        if same_path.is_some_and(|earlier| earlier.is_of(&file)) {
            unchanged.push(file.path);
            continue;
        }
        let renamed = file.birth.as_ref().and_then(|birth| by_birth.get(birth).copied());
        let (hasher, known) = longest_known_start(&files.coding, &file, same_path.into_iter().chain(renamed))?;
        let (start, ended_a_line) = (hasher.hashed, hasher.last_byte == b'\n');
        let now = hasher.finish()?;
        let had_rejects = known.is_some_and(|earlier| earlier.had_rejects);
        plan.memo.insert(file.path.clone(), Remembered { value: to_json(&now), had_rejects });
        let refusal = |what: &str| Err(Error::new(Code::Source, format!("{} {what}", file.path)).hint(WAYS_OUT));
        match (known, same_path) {
            (Some(_), _) if start == file.size => {
                unchanged.push(file.path);
                continue;
            }
            (Some(_), _) if start == 0 => {}
            (Some(_), _) if !ended_a_line || split::first_cut(files, &file)?.is_none() => {
                return refusal("has grown since it was appended, and its new rows cannot be told from the old");
            }
            (Some(_), _) => plan
                .notices
                .push(format!("{} has grown since it was appended, so only its new rows are read", file.path)),
            (None, Some(earlier)) if earlier.had_rejects => {
                return refusal(
                    "has changed since it was appended with rows set aside: if it was mended, appending it would double its good rows",
                );
            }
            (None, Some(_)) => plan.notices.push(format!(
                "{} has other content than when it was last appended, so it is appended again",
                file.path
            )),
            (None, None) => {}
        }
        parts.push(Part { start, ..Part::whole(file) });
    }
    if let Some(first) = unchanged.first() {
        let which = if unchanged.len() == 1 {
            format!("{first} is")
        } else {
            format!("{} files, such as {first}, are", unchanged.len())
        };
        plan.notices.push(format!("{which} unchanged and already appended, so not read again; use --again to repeat"));
    }
    Ok(parts)
}

/// The largest of the earlier files that this one starts with, and a hasher that stands at its end.
fn longest_known_start<'f, 'a>(
    coding: &'f Coding,
    file: &'f File,
    earlier: impl Iterator<Item = &'a Loaded>,
) -> Result<(Hasher<'f>, Option<&'a Loaded>)> {
    let mut candidates: Vec<&Loaded> = earlier.filter(|earlier| earlier.size <= file.size).collect();
    candidates.sort_by_key(|earlier| std::cmp::Reverse(earlier.size));
    candidates.dedup_by_key(|earlier| &earlier.hash);
    for candidate in candidates {
        let mut hasher = Hasher::open(coding, file)?;
        if hasher.hash_up_to(candidate.size)? == candidate.hash {
            return Ok((hasher, Some(candidate)));
        }
    }
    Ok((Hasher::open(coding, file)?, None))
}

struct Hasher<'a> {
    file: &'a File,
    coding: &'a Coding,
    raw: BufReader<Box<dyn Read + Send>>,
    state: Xxh3,
    hashed: u64,
    last_byte: u8,
}

impl<'a> Hasher<'a> {
    fn open(coding: &'a Coding, file: &'a File) -> Result<Self> {
        let raw = coding.store.open(file, 0..file.size)?;
        let raw = BufReader::with_capacity(file.size.clamp(1, 128 << 10) as usize, raw);
        Ok(Self { file, coding, raw, state: Xxh3::new(), hashed: 0, last_byte: 0 })
    }

    fn finish(mut self) -> Result<Loaded> {
        let File { size, stamp, birth, .. } = self.file.clone();
        let hash = self.hash_up_to(size)?;
        self.coding.store.check_unchanged(self.file).map(|()| Loaded { size, stamp, birth, hash, had_rejects: false })
    }

    fn hash_up_to(&mut self, end: u64) -> Result<String> {
        let mut raw = (&mut self.raw).take(end - self.hashed);
        while let bytes @ [.., last] = raw.fill_buf().map_err(|error| self.coding.failure(self.file, error))? {
            self.state.update(bytes);
            self.last_byte = *last;
            let length = bytes.len();
            raw.consume(length);
        }
        self.hashed = end;
        Ok(format!("{:032x}", self.state.digest128()))
    }
}
