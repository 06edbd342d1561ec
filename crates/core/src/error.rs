use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a failure. The serialised names are stable: scripts match on them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The job file or the command line is wrong.
    Job,
    /// A source is missing or cannot be read as the job describes it.
    Source,
    /// The source changed under a running load.
    SourceChanged,
    /// A row cannot be carried, and no more rows may be set aside.
    BadRow,
    /// A server cannot be reached, or went away.
    Connection,
    /// A server asks for another try: a deadlock, a lock time-out, a shortage.
    Busy,
    /// A login or a right is missing.
    Denied,
    /// The target is not in a state that takes this load.
    Target,
    /// The ledger cannot be used.
    State,
    /// A newer run owns the job.
    Fenced,
    /// A rule of an `Assert` sink does not hold.
    Assertion,
    /// A worker process ended without a result.
    Worker,
    Internal,
}

/// Who must act.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    User,
    External,
    Karez,
}

impl Code {
    pub fn blame(self) -> Blame {
        match self {
            Self::Job
            | Self::Source
            | Self::BadRow
            | Self::Denied
            | Self::Target
            | Self::State
            | Self::Fenced
            | Self::Assertion => Blame::User,
            Self::SourceChanged | Self::Connection | Self::Busy | Self::Worker => Blame::External,
            Self::Internal => Blame::Karez,
        }
    }

    pub fn retry_can_help(self) -> bool {
        self.blame() == Blame::External
    }
}

/// Where something is: a file with a line and column, or a place that needs neither.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub place: String,
    pub line: Option<u64>,
    pub column: Option<u64>,
}

impl Location {
    pub fn place(place: impl Into<String>) -> Self {
        Self { place: place.into(), line: None, column: None }
    }

    pub fn in_file(file: impl Into<String>, line: u64, column: u64) -> Self {
        Self { place: file.into(), line: Some(line), column: Some(column) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)?;
        self.line.iter().chain(&self.column).try_for_each(|number| write!(f, ":{number}"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub hint: Option<String>,
    pub location: Option<Box<Location>>,
    /// The job option at fault, from which the engine finds the line.
    #[serde(skip)]
    pub option: Option<&'static str>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, location: None, option: None }
    }

    pub fn job(message: impl Into<String>) -> Self {
        Self::new(Code::Job, message)
    }

    /// A fault in one option of a plugin block.
    pub fn option(option: &'static str, message: impl Into<String>) -> Self {
        Self { option: Some(option), ..Self::job(message) }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::Internal, message).hint("this is a fault in Karez; please report it")
    }

    pub fn fenced(job: &str) -> Self {
        Self::new(Code::Fenced, format!("this run is fenced: a newer run has taken over the job \"{job}\"")).hint(
            "the newer run carries on from the last commit; if two different jobs collided, give each its own job.name",
        )
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Sets the location unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, location: Location) -> Self {
        self.location.get_or_insert_with(|| Box::new(location));
        self
    }

    /// For code that serves targets too, and whose errors speak of one.
    #[must_use]
    pub fn of_source(self) -> Self {
        if self.code == Code::Target { Self { code: Code::Source, ..self } } else { self }
    }

    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}
