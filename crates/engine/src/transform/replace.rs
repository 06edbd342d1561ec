use std::borrow::Cow;

use karez_core::text::Parser;
use karez_core::{Batch, ColumnView, DataType, Error, Result, Schema, cast};

use super::{Step, transform_options};

transform_options! {
    /// Replaces text in a column, which becomes a string column.
    ReplaceOptions {
        /// The column.
        replace_field: Option<String>,
        /// The text to find.
        pattern: Option<String>,
        /// What takes its place. After a regular expression, `$1` and `${name}` are its groups.
        replacement: Option<String>,
        /// The pattern is a regular expression, without look-around or back-references. Default: false.
        is_regex: bool,
        /// Replace only the regular expression's first match. Default: false.
        replace_first: bool,
    }
}

impl ReplaceOptions {
    fn step(&self, schema: &Schema) -> Result<(Schema, Step)> {
        let (Some(field), Some(pattern), Some(replacement)) = (&self.replace_field, &self.pattern, &self.replacement)
        else {
            return Err(Error::job("Replace needs `replace_field`, `pattern` and `replacement`"));
        };
        let column = schema.require("replace_field", field)?;
        // Java's classes `\d` and `\w` are ASCII.
        let pattern = if self.is_regex { ascii_classes(pattern) } else { regex::escape(pattern) };
        let bad_pattern = |error| Error::option("pattern", format!("bad regular expression: {error}"));
        let pattern = regex::Regex::new(&pattern).map_err(bad_pattern)?;
        let replacement = if self.is_regex { from_java(replacement) } else { replacement.replace('$', "$$") };
        let limit = usize::from(self.is_regex && self.replace_first);
        let mut output = schema.clone();
        let original = std::mem::replace(&mut output.columns[column].data_type, DataType::TEXT);
        let parser = Parser::default();
        let step = move |mut batch: Batch| {
            let (text, _) = cast(&batch.columns[column], &original, &DataType::TEXT, &parser);
            let view = ColumnView::of(&text);
            let cell = |row| view.bytes(row).map(|bytes| str::from_utf8(bytes).expect("a string column"));
            let replaced: Vec<Option<Cow<str>>> =
                (0..batch.len()).map(|row| cell(row).map(|text| pattern.replacen(text, limit, &replacement))).collect();
            batch.columns[column] =
                parser.column(&DataType::TEXT, replaced.iter().map(|text| text.as_deref().map(str::as_bytes))).0;
            batch
        };
        Ok((output, Step::Map(Box::new(step))))
    }
}

fn rewrite(text: &str, tokens: &str, new: impl Fn(&str) -> String) -> String {
    let tokens = regex::Regex::new(tokens).expect("a valid pattern");
    tokens.replace_all(text, |found: &regex::Captures| new(&found[0])).into_owned()
}

fn ascii_classes(pattern: &str) -> String {
    rewrite(pattern, r"\\.", |escape| match escape {
        r"\d" => "[[:digit:]]".into(),
        r"\D" => "[[:^digit:]]".into(),
        r"\w" => "[[:word:]]".into(),
        r"\W" => "[[:^word:]]".into(),
        r"\s" => "[[:space:]]".into(),
        r"\S" => "[[:^space:]]".into(),
        other => other.into(),
    })
}

/// Java ends a group's number at its last digit, and escapes with a backslash.
fn from_java(replacement: &str) -> String {
    rewrite(replacement, r"\\.|\$[0-9]", |token| match token.split_at(1) {
        ("$", group) => format!("${{{group}}}"),
        (_, escaped) => escaped.replace('$', "$$"),
    })
}
