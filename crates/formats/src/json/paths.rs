//! Where columns are in a record, as a tree, so that one pass over the record finds them all.

use foldhash::HashMap;
use karez_core::text::MAX_JSON_DEPTH;
use karez_core::{Error, Result};

#[derive(Default)]
pub(crate) struct Node {
    pub columns: Vec<usize>,
    children: Vec<(Vec<u8>, Node)>,
    by_name: HashMap<Vec<u8>, usize>,
    by_lower_case: HashMap<Vec<u8>, usize>,
}

impl Node {
    pub fn insert(&mut self, steps: &[String], column: usize) {
        let Some((step, rest)) = steps.split_first() else { return self.columns.push(column) };
        let index = *self.by_name.entry(step.clone().into()).or_insert(self.children.len());
        if index == self.children.len() {
            self.children.push((step.clone().into(), Self::default()));
            self.by_lower_case.entry(step.to_ascii_lowercase().into()).or_insert(index);
        }
        self.children[index].1.insert(rest, column);
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().map(|(_, child)| child)
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    /// The child of this name, and whether the letter case is the same too. Members mostly come in the schema's
    /// order, so `expected` is tried first and then moved on.
    #[inline]
    pub fn child(&self, name: &[u8], expected: &mut usize) -> Option<(&Self, bool)> {
        let (index, exact) = match self.children.get(*expected) {
            Some((next, _)) if next == name => (*expected, true),
            // Most names that miss among a few do so by their length.
            _ if self.children.len() <= 16
                && self.children.iter().all(|(known, _)| !known.eq_ignore_ascii_case(name)) =>
            {
                return None;
            }
            _ => match self.by_name.get(name) {
                Some(&index) => (index, true),
                None if name.iter().any(u8::is_ascii_uppercase) => {
                    (*self.by_lower_case.get(&name.to_ascii_lowercase())?, false)
                }
                None => (*self.by_lower_case.get(name)?, false),
            },
        };
        *expected = index + 1;
        Some((&self.children[index].1, exact))
    }
}

/// Reads a JSON Pointer (`/a/0/b`) or a JsonPath that names one value (`$.a[0]['b']`).
pub fn steps(path: &str) -> Result<Vec<String>> {
    let steps = match path.strip_prefix('/') {
        Some(pointer) => Some(pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect()),
        None => path.strip_prefix('$').and_then(json_path),
    };
    steps.filter(|steps: &Vec<String>| steps.len() <= MAX_JSON_DEPTH).ok_or_else(|| {
        Error::option("columns", format!("\"{path}\" is not the path of one value"))
            .hint("write a JSON Pointer like /user/id, or a JsonPath like $.user.id or $.tags[0]")
    })
}

fn json_path(mut rest: &str) -> Option<Vec<String>> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let step;
        if let Some(quoted) = rest.strip_prefix("['") {
            (step, rest) = quoted.split_once("']")?;
        } else if let Some(index) = rest.strip_prefix('[') {
            (step, rest) = index.split_once(']').filter(|(index, _)| index.parse::<usize>().is_ok())?;
        } else {
            let name = rest.strip_prefix('.')?;
            (step, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            (!step.is_empty() && step != "*").then_some(())?;
        }
        steps.push(step.to_owned());
    }
    Some(steps)
}
