//! Fills option structs from nodes, with SeaTunnel's coercions, and points each fault at its line.

use std::fmt::Display;

use karez_core::options::Options;
use karez_core::{Error, names};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};

use crate::node::{Fields, Kind, Node};

pub fn options<T: Options>(node: &Node) -> karez_core::Result<T> {
    let reader = Reader { node: node.clone(), key: String::new(), ignored: T::IGNORED, not_built: T::NOT_BUILT };
    T::deserialize(reader).map_err(|Fault(error)| error)
}

#[derive(Debug)]
struct Fault(Error);

type Result<T> = std::result::Result<T, Fault>;

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    fn custom<T: Display>(message: T) -> Self {
        Self(Error::job(message.to_string()))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::custom(format!("the option `{field}` is missing"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::custom(format!("the option `{field}` is set twice, under two of its names"))
    }
}

struct Reader {
    node: Node,
    key: String,
    ignored: &'static [&'static str],
    not_built: &'static [&'static str],
}

impl Reader {
    fn child(&self, key: &str, node: Node) -> Self {
        Self { node, key: key.into(), ..*self }
    }

    /// The value itself is never shown: it may be a password.
    fn expected(&self, what: &str) -> Fault {
        Fault(Error::job(format!("`{}` must be {what}", self.key)).at(self.node.at.clone()))
    }

    fn located<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|Fault(error)| Fault(error.at(self.node.at.clone())))
    }

    fn text(&self, what: &str) -> Result<&str> {
        self.node.text().ok_or_else(|| self.expected(what))
    }

    fn parsed<T: std::str::FromStr>(&self, what: &str) -> Result<T> {
        self.text(what)?.trim().to_lowercase().parse().map_err(|_| self.expected(what))
    }

    fn visit_list<'de, V: Visitor<'de>>(&self, items: Vec<Node>, visitor: V) -> Result<V::Value> {
        let items = items.into_iter().map(|item| self.child(&self.key, item));
        self.located(visitor.visit_seq(SeqDeserializer::new(items)))
    }

    fn visit_fields<'de, V: Visitor<'de>>(&self, fields: Fields, visitor: V) -> Result<V::Value> {
        let entries = fields.into_iter().map(|(key, node)| (key.clone(), self.child(&key, node)));
        self.located(visitor.visit_map(MapDeserializer::new(entries)))
    }

    /// Files `job { name = x }` under `job.name`, and `int.min = 1` under `int`, as the struct has them.
    fn sort_into(&self, known: &[&'static str], key: String, node: Node, sorted: &mut Fields) -> Result<()> {
        let is_under = |name: &str, parent: &str| name.strip_prefix(parent).is_some_and(|rest| rest.starts_with('.'));
        let refusal = |message: String, hint: String| Fault(Error::job(message).hint(hint).at(node.at.clone()));
        if known.contains(&key.as_str()) {
            match (sorted.get_mut(&key).map(|earlier| &mut earlier.kind), node.kind.clone()) {
                (Some(Kind::Object(fields)), Kind::Object(more)) => fields.extend(more),
                _ if node.is_null() => {}
                _ => drop(sorted.insert(key, node)),
            }
        } else if self.ignored.contains(&key.as_str()) {
        } else if self.not_built.contains(&key.as_str()) {
            let hint = "it would change the result, so it is not passed over; remove it".into();
            return Err(refusal(format!("SeaTunnel's option `{key}` is not supported"), hint));
        } else if let Some(parent) = known.iter().find(|parent| is_under(&key, parent)) {
            let at = node.at.clone();
            let kind = Kind::Object([(key[parent.len() + 1..].into(), node)].into());
            self.sort_into(known, parent.to_string(), Node { kind, at }, sorted)?;
        } else if let Kind::Object(fields) = &node.kind
            && known.iter().chain(self.ignored).any(|name| is_under(name, &key))
        {
            for (inner, node) in fields {
                self.sort_into(known, format!("{key}.{inner}"), node.clone(), sorted)?;
            }
        } else {
            let common = ["plugin_input", "plugin_output"].into_iter().filter(|_| key.starts_with("plug"));
            let hint = names::suggest(&key, known.iter().copied().chain(common));
            return Err(refusal(format!("unknown option `{key}`"), hint));
        }
        Ok(())
    }
}

impl IntoDeserializer<'_, Fault> for Reader {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! scalars {
    ($($method:ident => $visit:ident, $what:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.located(visitor.$visit(self.parsed($what)?))
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader {
    type Error = Fault;

    /// Numbers other than plain integers arrive as strings, so that none passes through a float.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let visited = match &self.node.kind {
            Kind::List(items) => self.visit_list(items.clone(), visitor),
            Kind::Object(fields) => self.visit_fields(fields.clone(), visitor),
            Kind::Text { text, quoted: false } => match (text.parse::<i64>(), text.parse::<bool>()) {
                (Ok(number), _) if number.to_string() == *text => visitor.visit_i64(number),
                (_, Ok(flag)) => visitor.visit_bool(flag),
                _ if self.node.is_null() => visitor.visit_unit(),
                _ => visitor.visit_str(text),
            },
            _ => visitor.visit_str(self.text("a value")?),
        };
        self.located(visited)
    }

    scalars! {
        deserialize_bool => visit_bool, "true or false";
        deserialize_i32 => visit_i32, "a whole number";
        deserialize_i64 => visit_i64, "a whole number";
        deserialize_u16 => visit_u16, "a whole number from 0 to 65535";
        deserialize_u32 => visit_u32, "a whole number that is not negative";
        deserialize_u64 => visit_u64, "a whole number that is not negative";
        deserialize_f64 => visit_f64, "a number";
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_char(self.text("one character")?.parse().map_err(|_| self.expected("one character"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.located(visitor.visit_str(self.text("a string")?))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// Hands the inner value a location for faults that it finds after reading.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        self.located(visitor.visit_newtype_struct(self.child(&self.key, self.node.clone())))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = match &self.node.kind {
            Kind::List(items) => items.clone(),
            Kind::Text { text, .. } => {
                let parts = text.trim_matches(['[', ']']).split(',').map(|part| part.trim().trim_matches('"'));
                let item = |part: &str| Node {
                    kind: Kind::Text { text: part.into(), quoted: true },
                    at: self.node.at.clone(),
                };
                parts.filter(|part| !part.is_empty()).map(item).collect()
            }
            _ => return Err(self.expected("a list in square brackets")),
        };
        self.visit_list(items, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Kind::Object(fields) = &self.node.kind else { return Err(self.expected("a block in braces")) };
        self.visit_fields(fields.clone(), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let Kind::Object(fields) = &self.node.kind else { return Err(self.expected("a block in braces")) };
        let mut sorted = Fields::new();
        for (key, node) in fields {
            self.sort_into(known, key.clone(), node.clone(), &mut sorted)?;
        }
        self.visit_fields(sorted, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let choices = format!("one of {}", variants.join(", "));
        let text = self.text(&choices)?.trim();
        let variant = variants.iter().find(|variant| variant.eq_ignore_ascii_case(text));
        let variant =
            variant.ok_or_else(|| self.expected(&format!("{choices}, not {}", names::excerpt(text.as_bytes()))))?;
        visitor.visit_enum(variant.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 f32 bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}
