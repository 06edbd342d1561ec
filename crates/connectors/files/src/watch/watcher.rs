//! Scans the folders, and reads each new file once it is whole.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use karez_core::{Change, LogReader, Reached, Reader, Result, SourceTable, Tracked};

use super::known::Known;
use crate::locate::LineCounter;
use crate::reader::FileReader;
use crate::split::Part;
use crate::store::{File, Writing};
use crate::table::FileTable;

struct Folder {
    files: Arc<FileTable>,
    table: SourceTable,
    known: Known,
    /// New files as the last scan saw them, where only a second look shows that they are whole.
    seen_once: HashMap<String, File>,
    scans: u64,
    next_scan: Instant,
    /// When the last scan began.
    as_of: i64,
}

struct Reading {
    table: usize,
    reader: FileReader,
    path: String,
    mark: String,
    /// The origin of the file's first byte.
    base: u64,
}

pub struct Watcher {
    folders: Vec<Folder>,
    queue: VecDeque<(usize, File)>,
    reading: Option<Reading>,
    next_origin: u64,
    /// As of the last time that the queue was empty.
    reached: Reached,
    last_file: String,
}

impl Folder {
    /// Returns the new files that are whole.
    fn scan(&mut self, changes: &mut Vec<Change>) -> Result<Vec<File>> {
        let (seen_once, mut whole) = (std::mem::take(&mut self.seen_once), Vec::new());
        self.as_of = Timestamp::now().as_microsecond();
        for file in self.files.selection.list()?.files.into_iter().filter(|file| !self.known.has(file)) {
            match self.files.coding.store.writing(&file)? {
                Writing::Closed => whole.push(file),
                Writing::QuietFor(_) if seen_once.get(&file.path) == Some(&file) => whole.push(file),
                Writing::QuietFor(_) => drop(self.seen_once.insert(file.path.clone(), file)),
                Writing::Open if self.scans == 0 => changes
                    .push(Change::Notice(format!("{} is still being written, and waits until it is whole", file.path))),
                Writing::Open => {}
            }
        }
        (self.scans, self.next_scan) = (self.scans + 1, Instant::now() + self.files.scan_interval);
        Ok(whole)
    }

    fn new_column(&self, file: &File) -> Option<String> {
        let mut names = file
            .partitions()
            .map(|(name, _)| name)
            .filter(|_| self.files.options.parse_partition_from_path != Some(false));
        let name = names.find(|name| !self.table.schema.names().any(|known| known.eq_ignore_ascii_case(name)))?;
        Some(format!("the column \"{name}\" of {}", self.table.name))
    }
}

impl Watcher {
    pub fn new(all: &[Arc<FileTable>], tables: Vec<Tracked>) -> Result<Self> {
        let folder = |Tracked { table, key, marks, .. }| {
            Ok(Folder {
                files: all[table.id].clone(),
                table,
                known: Known::new(&marks, !key.is_empty())?,
                seen_once: HashMap::default(),
                scans: 0,
                next_scan: Instant::now(),
                as_of: 0,
            })
        };
        let as_of = Timestamp::now().as_microsecond();
        Ok(Self {
            folders: tables.into_iter().map(folder).collect::<Result<_>>()?,
            queue: VecDeque::new(),
            reading: None,
            next_origin: 0,
            reached: Reached { position: String::new(), as_of, caught_up: false, retained_bytes: None },
            last_file: "the start".into(),
        })
    }

    fn begin(&mut self, table: usize, file: File, changes: &mut Vec<Change>) -> Result<()> {
        let folder = &mut self.folders[table];
        // The next scan finds it as it is then.
        if !folder.files.coding.store.is_unchanged(&file)? {
            return Ok(());
        }
        if let Some(name) = folder.new_column(&file) {
            changes.push(Change::Discover { name });
            self.queue.push_front((table, file));
            return Ok(());
        }
        let (verdict, path) = (folder.known.judge(&folder.files, &file)?, file.path.clone());
        changes.extend(verdict.notice.map(Change::Notice));
        if !verdict.loads {
            changes.push(Change::Mark { table, key: path, value: verdict.mark });
            return Ok(());
        }
        let (part, base, lines) =
            (Part::whole(file), self.next_origin, Mutex::new(LineCounter::new(folder.files.coding.clone())));
        let reader = FileReader::open(&folder.files, &folder.table, part.clone(), None)?;
        let locate = move |origin: u64| lines.lock().expect("no holder panics").locate_in(&part, origin - base);
        changes.push(Change::Places { first: base, locate: Arc::new(locate) });
        self.reading = Some(Reading { table, reader, path, mark: verdict.mark, base });
        Ok(())
    }

    fn read(&mut self, mut reading: Reading, changes: &mut Vec<Change>) -> Result<()> {
        let (table, base) = (reading.table, reading.base);
        let Some(mut chunk) = reading.reader.next(None)? else {
            self.next_origin = base + reading.reader.records.offset + 1;
            self.last_file.clone_from(&reading.path);
            changes.push(Change::Mark { table, key: reading.path, value: reading.mark });
            return Ok(());
        };
        chunk.batch.origins = chunk.batch.origins.iter().map(|origin| base + origin).collect();
        chunk.bad_rows.iter_mut().for_each(|row| row.origin += base);
        changes.push(Change::Rows {
            table,
            batch: chunk.batch,
            bad_rows: chunk.bad_rows,
            zero_dates: 0,
            bytes: chunk.bytes,
        });
        changes.push(Change::Empty { table, rows: chunk.empty_rows });
        self.reading = Some(reading);
        Ok(())
    }
}

impl LogReader for Watcher {
    fn next(&mut self, wait: Duration, changes: &mut Vec<Change>) -> Result<Option<Reached>> {
        if let Some(reading) = self.reading.take() {
            self.read(reading, changes)?;
        } else if let Some((table, file)) = self.queue.pop_front() {
            self.begin(table, file, changes)?;
        } else {
            let due = self.folders.iter().map(|folder| folder.next_scan).min().unwrap_or(Instant::now() + wait);
            std::thread::sleep(wait.min(due.saturating_duration_since(Instant::now())));
            for (table, folder) in
                self.folders.iter_mut().enumerate().filter(|(_, folder)| folder.next_scan <= Instant::now())
            {
                self.queue.extend(folder.scan(changes)?.into_iter().map(|file| (table, file)));
            }
        }
        if self.reading.is_none() && self.queue.is_empty() {
            self.reached.as_of = self.folders.iter().map(|folder| folder.as_of).min().unwrap_or(self.reached.as_of);
            self.reached.caught_up =
                self.folders.iter().all(|folder| folder.scans > u64::from(!folder.seen_once.is_empty()));
        }
        Ok(self.reading.is_none().then(|| self.reached.clone()))
    }

    fn release(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn place(&self) -> String {
        self.last_file.clone()
    }
}
