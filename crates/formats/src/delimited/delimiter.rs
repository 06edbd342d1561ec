//! A delimiter as jobs spell it.

use karez_core::{Error, Result};

pub fn delimiter(spelt: &str, quote: Option<u8>) -> Result<Vec<u8>> {
    let delimiter = unescape(spelt).into_bytes();
    if delimiter.is_empty() || delimiter.iter().any(|&byte| b"\r\n".contains(&byte) || Some(byte) == quote) {
        return Err(Error::option("field_delimiter", "the delimiter cannot be empty, or hold a quote or a line break"));
    }
    Ok(delimiter)
}

/// SeaTunnel takes a delimiter as a regular expression, so its jobs spell `\t`, `\001` and `\|` with a backslash.
pub fn unescape(delimiter: &str) -> String {
    let escape =
        regex::Regex::new(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([0-7]{3})|(.))").expect("a valid pattern");
    let replace = |found: &regex::Captures| {
        let code = |group, radix| u32::from_str_radix(found.get(group)?.as_str(), radix).ok().and_then(char::from_u32);
        match (code(1, 16).or(code(2, 16)).or(code(3, 8)), &found[0][1..]) {
            (Some(character), _) => character.to_string(),
            (None, "t") => "\t".into(),
            (None, "n") => "\n".into(),
            (None, "r") => "\r".into(),
            (None, other) => other.into(),
        }
    };
    escape.replace_all(delimiter, replace).into_owned()
}
