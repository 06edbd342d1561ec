//! Workers as [supervised](crate::supervised) child processes, whose reports come back as JSON lines.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use karez_core::{Code, Error, Result, from_json, to_json};
use karez_engine::{Assignment, Host, Job, Reports, Stop};
use karez_job::JobFile;

use crate::{assemble, terminal};

pub struct Processes<'a> {
    pub file: &'a JobFile,
    pub count: usize,
}

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Worker, format!("a worker process failed: {cause}"))
}

impl Host for Processes<'_> {
    fn workers(&self) -> usize {
        self.count
    }

    fn run(&self, _: usize, _: &Job, assignment: Assignment, reports: Reports, stop: &Stop) -> Result<()> {
        let program = karez_core::this_program().map_err(lost)?;
        let mut child =
            Command::new(program).arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(lost)?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let relayed = std::thread::scope(|scope| {
            let relay = scope.spawn(|| {
                BufReader::new(output)
                    .lines()
                    .try_for_each(|line| from_json(&line.map_err(lost)?).map(&*reports).map_err(lost))
            });
            // A write fails only if the worker has ended, and its exit status tells how.
            writeln!(input, "{}", to_json(&(self.file, assignment))).ok();
            while !relay.is_finished() && !stop.is_requested() {
                std::thread::sleep(Duration::from_millis(2));
            }
            writeln!(input, "stop").ok();
            relay.join().expect("relaying does not panic")
        });
        let status = child.wait().map_err(lost)?;
        if status.success() { relayed } else { Err(lost(status)) }
    }
}

/// The worker's side.
pub fn serve(stop: &Stop) -> Result<()> {
    let (file, assignment): (JobFile, Assignment) = crate::supervised::read_order(stop)?;
    let job = assemble::job(&file, Some(assignment.times))?;
    karez_engine::work(&job, assignment, Arc::new(|report| terminal::print_json(&report)), stop);
    Ok(())
}
