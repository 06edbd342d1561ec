use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Running {
    child: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
    errors: Option<JoinHandle<String>>,
}

#[must_use]
pub struct Ended {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub lines: Vec<String>,
    /// Both outputs.
    pub text: String,
}

impl Running {
    pub fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_karez"));
        // No result may depend on the host's zone, so it is an unlikely one.
        command.current_dir(folder).args(arguments).env("TZ", "Pacific/Chatham").env("HADOOP_USER_NAME", "karez");
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, mut errors) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let errors = std::thread::spawn(move || {
            let mut text = String::new();
            errors.read_to_string(&mut text).unwrap();
            text
        });
        Self { child, lines, seen: Vec::new(), errors: Some(errors) }
    }

    pub fn next_line(&mut self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    /// Needs `--json`.
    pub fn await_event(&mut self, name: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no `{name}` in {:#?}", self.seen));
            let event: Value = serde_json::from_str(&line).unwrap();
            self.seen.push(line);
            if event["event"] == name {
                return event;
            }
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(&self, name: &str) {
        send_signal(name, self.child.id());
    }

    /// The ids of its worker processes.
    pub fn workers(&self) -> Vec<u32> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let children = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("children")).ok());
        children.collect::<String>().split_whitespace().map(|id| id.parse().unwrap()).collect()
    }

    pub fn kill(mut self) -> Ended {
        self.child.kill().unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> Ended {
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.seen.push(line),
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => break,
                Err(_) => panic!("karez hangs after {:#?}", self.seen),
            }
        }
        let (status, errors) = (self.child.wait().unwrap().code(), self.errors.take().unwrap().join().unwrap());
        assert!(!errors.contains("panicked"), "{errors}");
        Ended { status, text: self.seen.join("\n") + "\n" + &errors, lines: std::mem::take(&mut self.seen) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn send_signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

impl Ended {
    #[track_caller]
    pub fn exits(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.text);
        words.iter().for_each(|word| assert!(self.text.contains(word), "no {word:?} in:\n{}", self.text));
    }

    #[track_caller]
    pub fn succeeds(&self) {
        self.exits(0, &[]);
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        let events = self.lines.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["event"] == name).collect()
    }

    /// What a `Console` sink printed for inserted rows.
    #[track_caller]
    pub fn printed(&self) -> Vec<&str> {
        self.succeeds();
        self.lines.iter().filter_map(|line| Some(line.split_once(" INSERT ")?.1)).collect()
    }
}
