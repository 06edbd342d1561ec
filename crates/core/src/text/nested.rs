//! Arrays, maps and rows, which are held as JSON text with each element checked against its type.

use base64::Engine;
use jiter::{Jiter, JiterError, Peek};

use super::{Fitted, Misfit, Parser, write_json, write_json_string};
use crate::{DataType, Value, names};

/// The JSON parser's own limit.
pub const MAX_JSON_DEPTH: usize = 200;

impl From<JiterError> for Misfit {
    fn from(error: JiterError) -> Self {
        match error.error_type {
            jiter::JiterErrorType::JsonError(jiter::JsonErrorType::RecursionLimitExceeded) => {
                Self::new(format!("is nested deeper than the limit of {MAX_JSON_DEPTH} levels"))
            }
            cause => Self::new(format!("is not valid JSON: {cause}")),
        }
    }
}

pub(super) fn check_json(text: &str) -> Fitted<()> {
    let mut json = Jiter::new(text.as_bytes());
    json.next_skip()?;
    Ok(json.finish()?)
}

impl Parser {
    pub(super) fn nested(&self, text: &str, data_type: &DataType) -> Fitted<Vec<u8>> {
        check_json(text).map_err(|misfit| misfit.hint("arrays, maps and rows are written as JSON"))?;
        let mut out = Vec::with_capacity(text.len());
        self.canonical().element(&mut Jiter::new(text.as_bytes()), data_type, &mut out)?;
        Ok(out)
    }

    fn element(&self, json: &mut Jiter, data_type: &DataType, out: &mut Vec<u8>) -> Fitted<()> {
        match (json.peek()?, data_type) {
            (Peek::Null, _) => {
                json.known_null()?;
                out.extend(b"null");
            }
            (Peek::Array, DataType::Array(element)) => {
                out.push(b'[');
                let mut next = json.known_array()?;
                while next.is_some() {
                    self.element(json, element, out)?;
                    next = json.array_step()?;
                    out.extend(next.map(|_| b','));
                }
                out.push(b']');
            }
            (Peek::Object, DataType::Map(..) | DataType::Row(_)) => {
                out.push(b'{');
                let mut next = json.known_object()?.map(str::to_owned);
                while let Some(name) = next {
                    let (name, value_type) = self.member(name, data_type)?;
                    write_json_string(name.as_bytes(), out);
                    out.push(b':');
                    self.element(json, value_type, out)?;
                    next = json.next_key()?.map(str::to_owned);
                    out.extend(next.as_ref().map(|_| b','));
                }
                out.push(b'}');
            }
            (_, DataType::Array(_) | DataType::Map(..) | DataType::Row(_)) => {
                return Err(Misfit::new(format!("does not have the shape of {data_type}")));
            }
            (Peek::String, DataType::Bytes) => {
                let bytes = base64::prelude::BASE64_STANDARD.decode(json.known_str()?);
                let bytes = bytes.map_err(|_| Misfit::new("holds bytes that are not in base64"))?;
                write_json(Some(&Value::Variable(bytes.into())), data_type, out);
            }
            (Peek::String, _) if *data_type != DataType::Json => {
                self.scalar(json.known_str()?.as_bytes(), data_type, out)?
            }
            (peek, _) => {
                let start = json.current_index();
                json.known_skip(peek)?;
                self.scalar(json.slice_to_current(start), data_type, out)?;
            }
        }
        Ok(())
    }

    /// The name and type of a member of a map or row. A row's undeclared members are kept as they are.
    fn member<'t>(&self, name: String, parent: &'t DataType) -> Fitted<(String, &'t DataType)> {
        Ok(match parent {
            DataType::Map(key, value) => {
                self.scalar(name.as_bytes(), key, &mut Vec::new())?;
                (name, value)
            }
            DataType::Row(fields) => match names::find(&name, fields.iter().map(|(name, _)| name.as_str())) {
                Some(index) => (fields[index].0.clone(), &fields[index].1),
                None => (name, &DataType::Json),
            },
            _ => (name, &DataType::Json),
        })
    }

    fn scalar(&self, text: &[u8], data_type: &DataType, out: &mut Vec<u8>) -> Fitted<()> {
        let inner = |misfit: Misfit| Misfit { reason: format!("holds a bad element: {}", misfit.reason), ..misfit };
        write_json(self.value(data_type, text).map_err(inner)?.as_ref(), data_type, out);
        Ok(())
    }
}
