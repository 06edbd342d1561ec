use karez_core::{Code, Error};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Reply<T> = Result<T, Problem>;

/// Why a request or a run has failed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// A JSON Pointer to the part of the request that is at fault.
    pub field: Option<String>,
}

impl Problem {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), hint: None, field: None }
    }

    pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new("invalid", message).at(field)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new("conflict", message)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new("not_found", format!("there is no such {what}"))
    }

    #[must_use]
    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// For a part of a larger request.
    #[must_use]
    pub fn under(self, parent: &str) -> Self {
        let field = format!("{parent}{}", self.field.as_deref().unwrap_or_default());
        self.at(field)
    }

    pub fn in_words(&self) -> String {
        Error::from(self.clone()).to_string()
    }

    pub fn status(&self) -> u16 {
        match &*self.code {
            "unauthorized" => 401,
            "forbidden" => 403,
            "not_found" => 404,
            "conflict" => 409,
            "too_large" => 413,
            "throttled" => 429,
            "internal" => 500,
            _ => 422,
        }
    }
}

impl From<Error> for Problem {
    fn from(Error { code, message, hint, location, .. }: Error) -> Self {
        let (message, field) = match location {
            // No file's place is without a line.
            Some(at) if at.line.is_none() && at.place.starts_with("/job/") => (message, Some(at.place)),
            Some(at) => (format!("{at}: {message}"), None),
            None => (message, None),
        };
        Self { code: karez_core::word(&code), message, hint, field }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { hint: problem.hint, ..Self::new(Code::State, problem.message) }
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            Some(rusqlite::ffi::SQLITE_CONSTRAINT_UNIQUE) => Self::conflict("that name is taken").at("/name"),
            _ => Self::new("internal", format!("the server's store has failed: {error}")),
        }
    }
}

/// A name that people give to something.
pub fn check_name(name: &str) -> Reply<()> {
    if name.trim() != name || !(1..=150).contains(&name.len()) || name.contains(char::is_control) {
        return Err(Problem::invalid("/name", "a name has 1 to 150 bytes of text, with no space at either end"));
    }
    Ok(())
}
