//! HOCON, of which JSON is a subset, as SeaTunnel reads it: dots in keys are literal, and plugin blocks never merge.

use std::io::Read;
use std::path::Path;

use karez_core::{Error, Location, Result};

use crate::node::{Fields, Kind, Node};

pub const MAX_BYTES: usize = 8 << 20;
pub const MAX_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 100;
const SECTIONS: [&str; 3] = ["source", "transform", "sink"];
const NOT_IN_BARE_TEXT: &str = "\"{}[]:=,#\n";

pub fn read_file(path: &Path) -> Result<String> {
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_string(&mut text))
        .map_err(|error| Error::job(format!("cannot read the job file {}: {error}", path.display())))?;
    Ok(text)
}

pub fn parse(path: &Path, text: &str, may_include: bool) -> Result<Fields> {
    let mut fields = Fields::new();
    Parser::new(path, text, 0, &mut may_include.then_some(0))?.document(&mut fields)?;
    Ok(fields)
}

struct Parser<'a> {
    path: &'a Path,
    rest: &'a str,
    line: u64,
    column: u64,
    depth: usize,
    /// How many files were included, if any may be.
    includes: &'a mut Option<usize>,
}

impl<'a> Parser<'a> {
    fn new(path: &'a Path, text: &'a str, depth: usize, includes: &'a mut Option<usize>) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::job(format!("{} is larger than the limit of 8 MiB for a job file", path.display())));
        }
        Ok(Self { path, rest: text.trim_start_matches('\u{feff}'), line: 1, column: 1, depth, includes })
    }

    fn here(&self) -> Location {
        Location::in_file(self.path.display().to_string(), self.line, self.column)
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::job(message).at(self.here())
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        for character in taken.chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !wanted(character)).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn spaces(&mut self) -> &'a str {
        self.take_while(|character| character.is_whitespace() && character != '\n')
    }

    fn at_comment(&self) -> bool {
        self.rest.starts_with('#') || self.rest.starts_with("//")
    }

    fn skip_blank(&mut self) {
        self.take_while(char::is_whitespace);
        while self.at_comment() {
            self.take_while(|character| character != '\n');
            self.take_while(char::is_whitespace);
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.error(format!("blocks and lists are nested deeper than the limit of {MAX_DEPTH}")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn document(&mut self, fields: &mut Fields) -> Result<()> {
        self.skip_blank();
        let closer = self.eat("{").then_some('}');
        self.items(closer, |parser| parser.field(fields))?;
        self.skip_blank();
        if self.rest.is_empty() { Ok(()) } else { Err(self.error("text follows the end of the job")) }
    }

    /// Reads what stands between brackets, or up to the end of the file where there is no `closer`.
    fn items(&mut self, closer: Option<char>, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let opened = self.here();
        loop {
            self.skip_blank();
            match (self.peek(), closer) {
                (found, _) if found == closer => {
                    self.take(closer.map_or(0, char::len_utf8));
                    return Ok(());
                }
                (None, Some(closer)) => {
                    return Err(Error::job(format!("the `{closer}` for this is missing")).at(opened));
                }
                (Some(stray @ ('}' | ']')), _) => return Err(self.error(format!("this `{stray}` closes nothing"))),
                _ => item(self)?,
            }
            self.skip_blank();
            self.eat(",");
        }
    }

    fn field(&mut self, fields: &mut Fields) -> Result<()> {
        let at = self.here();
        if self.at_include() {
            return self.include(fields);
        }
        let key = self.key()?;
        let appends = self.eat("+=");
        if !(appends || self.eat("=") || self.eat(":") || self.peek() == Some('{')) {
            return Err(Error::job("a key must be followed by `=` or `{`").hint(QUOTE_HINT).at(at));
        }
        self.skip_blank();
        let section = self.depth == 0 && SECTIONS.contains(&key.as_str());
        let mut node = if section && self.eat("{") { self.plugin_blocks()? } else { self.value()? };
        node.at = at.clone();
        if appends {
            node.kind = Kind::List(vec![node.clone()]);
        }
        match fields.get_mut(&key) {
            None => drop(fields.insert(key, node)),
            Some(earlier) => match (&mut earlier.kind, node.kind) {
                (Kind::List(items), Kind::List(more)) if appends || section => items.extend(more),
                (Kind::Redefined(values), kind) if !appends => values.push(Node { kind, at }),
                (_, kind) => {
                    let both = vec![earlier.clone(), Node { kind, at: at.clone() }];
                    *earlier = Node { kind: if appends { Kind::Joined(both) } else { Kind::Redefined(both) }, at };
                }
            },
        }
        Ok(())
    }

    fn key(&mut self) -> Result<String> {
        let mut key = String::new();
        loop {
            if self.peek() == Some('"') {
                key += &self.quoted()?;
                continue;
            }
            let bare = self.take_while(|c| !c.is_whitespace() && c != '+' && !NOT_IN_BARE_TEXT.contains(c));
            if bare.is_empty() {
                let gap = self.spaces();
                let continues = !gap.is_empty() && self.peek().is_some_and(char::is_alphanumeric);
                if !continues {
                    break;
                }
                key += gap;
            }
            key += bare;
        }
        self.skip_blank();
        if key.is_empty() { Err(self.error("a key is missing here").hint(QUOTE_HINT)) } else { Ok(key) }
    }

    /// `Name { ... }` blocks, as the list of objects with a `plugin_name` that JSON jobs write out.
    fn plugin_blocks(&mut self) -> Result<Node> {
        let (at, mut blocks) = (self.here(), Vec::new());
        let block = |parser: &mut Self| {
            let mut named = Fields::new();
            parser.field(&mut named)?;
            for (text, Node { kind, at }) in named {
                let name = Node { kind: Kind::Text { text, quoted: true }, at: at.clone() };
                let parts = [kind, Kind::Object([("plugin_name".into(), name)].into())];
                let parts = parts.map(|kind| Node { kind, at: at.clone() });
                blocks.push(Node { kind: Kind::Joined(parts.into()), at });
            }
            Ok(())
        };
        self.nested(|parser| parser.items(Some('}'), block))?;
        Ok(Node { kind: Kind::List(blocks), at })
    }

    fn at_include(&self) -> bool {
        let argument = self.rest.strip_prefix("include ").map(str::trim_start);
        argument
            .is_some_and(|text| ["\"", "file(", "required(", "url(", "classpath("].iter().any(|s| text.starts_with(s)))
    }

    fn include(&mut self, fields: &mut Fields) -> Result<()> {
        let at = self.here();
        let wrappers = self.take_while(|character| character != '"' && character != '\n');
        if wrappers.contains("url") || wrappers.contains("classpath") || self.peek() != Some('"') {
            return Err(Error::job("only files can be included").hint("write include \"other.conf\"").at(at));
        }
        let path = self.path.with_file_name("").join(self.quoted()?);
        self.take_while(|character| character == ')');
        let Some(includes) = self.includes else { return Err(Error::job("this job may include no files").at(at)) };
        *includes += 1;
        if *includes > MAX_INCLUDES {
            return Err(Error::job(format!("more than {MAX_INCLUDES} includes: does a file include itself?")).at(at));
        }
        let text = read_file(&path).map_err(|error| error.at(at))?;
        Parser::new(&path, &text, self.depth, self.includes)?.document(fields)
    }

    fn value(&mut self) -> Result<Node> {
        let (start, mut parts) = (self.here(), Vec::new());
        let mut gap = "";
        while !self.at_comment() && self.peek().is_some_and(|character| !"\n,}]".contains(character)) {
            let at = self.here();
            if !gap.is_empty() {
                parts.push(Node { kind: Kind::Text { text: gap.into(), quoted: false }, at: at.clone() });
            }
            parts.push(Node { kind: self.part()?, at });
            gap = self.spaces();
        }
        match parts.len() {
            0 => Err(self.error("a value is missing here")),
            1 => Ok(parts.remove(0)),
            _ => Ok(Node { kind: Kind::Joined(parts), at: start }),
        }
    }

    fn part(&mut self) -> Result<Kind> {
        if self.eat("{") {
            let mut fields = Fields::new();
            self.nested(|parser| parser.items(Some('}'), |parser| parser.field(&mut fields)))?;
            Ok(Kind::Object(fields))
        } else if self.eat("[") {
            let mut items = Vec::new();
            self.nested(|parser| parser.items(Some(']'), |parser| parser.value().map(|item| items.push(item))))?;
            Ok(Kind::List(items))
        } else if self.eat("${") {
            let optional = self.eat("?");
            let inside = self.take_while(|character| character != '}' && character != '\n');
            if !self.eat("}") {
                return Err(self.error("the `}` of a `${` is missing"));
            }
            let (name, default) =
                inside.split_once(':').map_or((inside, None), |(name, rest)| (name, Some(rest.into())));
            Ok(Kind::Reference { name: name.trim().replace('"', ""), optional, default })
        } else if self.peek() == Some('"') {
            Ok(Kind::Text { text: self.quoted()?, quoted: true })
        } else {
            self.bare()
        }
    }

    fn bare(&mut self) -> Result<Kind> {
        // Commas and spaces inside `decimal(10, 2)` and `map<string, int>` belong to the text.
        let mut depth = 0;
        let end = self.rest.char_indices().find(|&(index, character)| {
            depth += i32::from("(<".contains(character)) - i32::from(")>".contains(character));
            let inside = depth > 0 && (character == ',' || character == ' ');
            let rest = &self.rest[index..];
            let ends = character.is_whitespace() || NOT_IN_BARE_TEXT.contains(character);
            (ends && !inside) || rest.starts_with("//") || rest.starts_with("${")
        });
        match (self.take(end.map_or(self.rest.len(), |(index, _)| index)), self.peek()) {
            ("", Some(found)) => {
                Err(self.error(format!("`{found}` cannot stand in an unquoted value")).hint(QUOTE_HINT))
            }
            (text, _) => Ok(Kind::Text { text: text.into(), quoted: false }),
        }
    }

    fn quoted(&mut self) -> Result<String> {
        let opened = self.here();
        let unclosed = || Error::job("this quote never closes").at(opened.clone());
        if self.eat("\"\"\"") {
            let length = self.rest.find("\"\"\"").ok_or_else(unclosed)?;
            let extra_quotes = self.rest[length + 3..].bytes().take_while(|&byte| byte == b'"').count();
            let text = self.take(length + extra_quotes);
            self.take(3);
            return Ok(text.into());
        }
        let mut escaped = false;
        let end = self.rest[1..].find(|character| {
            let ends = character == '\n' || (character == '"' && !escaped);
            escaped = character == '\\' && !escaped;
            ends
        });
        let literal = self.take(end.ok_or_else(unclosed)? + 2);
        if !literal.ends_with('"') {
            return Err(unclosed().hint("a string of several lines goes between triple quotes"));
        }
        serde_json::from_str(&literal.replace('\t', "\\t")).map_err(|_| {
            Error::job("this string has an unknown escape or a control character")
                .hint("write a backslash as \\\\ and a control character like \\u0001, or use triple quotes")
                .at(opened)
        })
    }
}

const QUOTE_HINT: &str = "put a value in double quotes if it holds any of : = , { } [ ] # or //";
