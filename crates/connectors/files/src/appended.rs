//! Keeps a table with no key from getting the same file's rows twice.

use std::io::{BufRead, BufReader, Read};

use karez_core::{Code, Error, Memo, Result, SourcePlan};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::listing::File;
use crate::split::{self, Part};
use crate::stream::read_failure;
use crate::table::FileTable;

/// The content decides, so a file that was only touched or copied again is still the same one.
#[derive(Serialize, Deserialize)]
struct Appended {
    size: u64,
    stamp: String,
    hash: String,
}

/// What is new in the files: all of a new or replaced one, and the end of one that grew.
pub fn unread_parts(files: &FileTable, listed: Vec<File>, memo: &Memo, plan: &mut SourcePlan) -> Result<Vec<Part>> {
    let (mut parts, mut unchanged) = (Vec::new(), Vec::new());
    for file in listed {
        let earlier: Option<Appended> = memo.get(&file.path).map(|json| karez_core::from_json(json)).transpose()?;
        if earlier.as_ref().is_some_and(|earlier| earlier.stamp == file.stamp && earlier.size == file.size) {
            unchanged.push(file.path);
            continue;
        }
        let mut hasher = Hasher::open(&file)?;
        let start = match &earlier {
            Some(earlier) if earlier.size <= file.size && hasher.hash_up_to(earlier.size)? == earlier.hash => {
                earlier.size
            }
            Some(_) => {
                plan.notices.push(format!(
                    "{} has other content than when it was last appended, so it is appended again",
                    file.path
                ));
                0
            }
            None => 0,
        };
        let ended_a_line = hasher.last_byte == b'\n';
        let now = Appended { size: file.size, stamp: file.stamp.clone(), hash: hasher.hash_up_to(file.size)? };
        plan.memo.insert(file.path.clone(), karez_core::to_json(&now));
        if earlier.is_some() && start == file.size {
            unchanged.push(file.path);
            continue;
        }
        if start > 0 {
            if !ended_a_line || split::first_cut(files, &file)?.is_none() {
                return Err(Error::new(Code::Source, format!("{} has grown since it was appended, and its new rows cannot be told from the old", file.path))
                    .hint("give the table a key, reload it with `data_save_mode = DROP_DATA`, or append the whole file with --again"));
            }
            plan.notices.push(format!("{} has grown since it was appended, so only its new rows are read", file.path));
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

struct Hasher<'a> {
    file: &'a File,
    raw: BufReader<std::fs::File>,
    state: Xxh3,
    hashed: u64,
    last_byte: u8,
}

impl<'a> Hasher<'a> {
    fn open(file: &'a File) -> Result<Self> {
        let raw = std::fs::File::open(&file.path).map_err(|error| read_failure(file, &error))?;
        let raw = BufReader::with_capacity(file.size.clamp(1, 128 << 10) as usize, raw);
        Ok(Self { file, raw, state: Xxh3::new(), hashed: 0, last_byte: 0 })
    }

    fn hash_up_to(&mut self, end: u64) -> Result<String> {
        let mut raw = (&mut self.raw).take(end - self.hashed);
        while let bytes @ [.., last] = raw.fill_buf().map_err(|error| read_failure(self.file, &error))? {
            self.state.update(bytes);
            self.last_byte = *last;
            let length = bytes.len();
            raw.consume(length);
        }
        self.hashed = end;
        Ok(format!("{:032x}", self.state.digest128()))
    }
}
