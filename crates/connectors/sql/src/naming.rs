//! Target tables' names.

use karez_core::{Error, Result, TableName};

use crate::options::LetterCase;
use crate::{Dialect, TableRef};

/// A name that the server will not cut. The digest keeps two long names from becoming one.
pub fn fitted(name: &str, dialect: &Dialect) -> Result<String> {
    if name.is_empty() || name.contains('\0') {
        return Err(Error::job(format!("{name:?} cannot be a name in SQL")));
    }
    if name.len() <= dialect.max_name_bytes {
        return Ok(name.into());
    }
    Ok(format!("{}_{}", &name[..name.floor_char_boundary(dialect.max_name_bytes - 9)], &karez_core::digest(&name)[..8]))
}

/// Splits at dots outside double quotes and placeholders. Also says which parts were quoted.
pub fn split(text: &str) -> Vec<(String, bool)> {
    let (mut parts, mut quoted, mut in_placeholder) = (vec![(String::new(), false)], false, false);
    let mut characters = text.trim().chars().peekable();
    while let Some(character) = characters.next() {
        let (part, was_quoted) = parts.last_mut().expect("never empty");
        in_placeholder = (in_placeholder || (character == '{' && part.ends_with('$'))) && character != '}';
        match character {
            '"' if quoted && characters.next_if_eq(&'"').is_some() => part.push('"'),
            '"' if quoted || part.is_empty() => (quoted, *was_quoted) = (!quoted, true),
            '.' if !quoted && !in_placeholder => parts.push((String::new(), false)),
            _ => part.push(character),
        }
    }
    parts
}

/// The last two parts are the schema and the table. The schema is `None` if there is just one.
pub fn from_parts(parts: impl IntoIterator<Item = String>, dialect: &Dialect) -> Result<TableRef> {
    let mut parts: Vec<String> = parts.into_iter().collect();
    let name = fitted(&parts.pop().unwrap_or_default(), dialect)?;
    let schema = parts.into_iter().rfind(|part| !part.is_empty()).filter(|_| dialect.default_schema.is_some());
    Ok(TableRef { schema: schema.map(|schema| fitted(&schema, dialect)).transpose()?, name })
}

/// The template is split before it is filled, so a dot in a source's name stays part of that name.
pub fn target(template: Option<&str>, source: &TableName, case: LetterCase, dialect: &Dialect) -> Result<TableRef> {
    let recase = |part: &Option<String>| part.as_deref().map(|part| case.apply(part));
    let source = TableName {
        database: recase(&source.database),
        schema: recase(&source.schema),
        table: case.apply(&source.table),
    };
    let template = template
        .unwrap_or("${table_full_name}")
        .replace("${table_full_name}", "${schema_full_name}.${table_name}")
        .replace("${schema_full_name}", "${database_name}.${schema_name}");
    TableName::check_template(&template)?;
    let table = from_parts(split(&template).iter().map(|(part, _)| source.fill(part)), dialect)?;
    Ok(TableRef { schema: table.schema.or_else(|| dialect.default_schema.clone()), ..table })
}
