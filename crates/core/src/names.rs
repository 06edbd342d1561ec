//! Finding a name as users write it.

use crate::{Error, Result, TableName};

/// The position of `wanted` among `names`: the exact spelling, else the only one that differs in letter case.
pub fn find<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str, IntoIter: Clone>) -> Option<usize> {
    let names = names.into_iter();
    names.clone().position(|name| name == wanted).or_else(|| {
        let wanted = wanted.to_lowercase();
        let mut alike = names.enumerate().filter(|(_, name)| name.to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(index, _)| index)
    })
}

/// A hint for a name that was not found: the nearest one, else what there is to choose from.
pub fn suggest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 40;
    let names: Vec<&str> = names.into_iter().collect();
    let wanted: String = wanted.to_lowercase().chars().take(200).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wanted, &name.to_lowercase());
    match names.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score >= 0.8 => format!("did you mean `{name}`?"),
        Some(_) if names.len() > LISTED => format!("the choices include {}", names[..LISTED].join(", ")),
        Some(_) => format!("the choices are {}", names.join(", ")),
        None => "there is nothing to choose from".into(),
    }
}

/// The first name that occurs twice.
pub fn repeated<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().find(|name| !seen.insert(*name))
}

/// For the entries of `tables_configs`.
pub fn distinct_tables<'a>(tables: impl Iterator<Item = &'a TableName>) -> Result<()> {
    let names: Vec<String> = tables.map(TableName::to_string).collect();
    let Some(name) = repeated(names.iter().map(String::as_str)) else { return Ok(()) };
    Err(Error::option("tables_configs", format!("two entries are both the table \"{name}\""))
        .hint("give each its own `schema.table`"))
}

/// User data for a message: quoted, escaped and cut short.
pub fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 60;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN * 4 + 4)]);
    let shown: String = text.chars().take(SHOWN).collect();
    let more = if shown.len() < text.len() { "…" } else { "" };
    format!("{shown:?}{more}")
}
