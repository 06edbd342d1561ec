//! Time macros in DolphinScheduler's syntax, such as `$[yyyyMMdd-1]`.

use jiff::{Span, ZonedDateTime};
use karez_core::{Error, Result, text};

use crate::node::{Kind, Node};

const OPTIONS_WITH_MACROS: [&str; 6] = ["path", "table", "target", "query", "where_condition", "custom_sql"];

#[derive(Debug, Clone)]
pub struct MacroTimes {
    /// The run's scheduled time.
    pub at: ZonedDateTime,
    /// The scheduled time of the last run that finished.
    pub last_success: ZonedDateTime,
}

impl MacroTimes {
    pub(crate) fn expand_options(&self, node: &mut Node) -> Result<()> {
        match &mut node.kind {
            Kind::List(items) => items.iter_mut().try_for_each(|item| self.expand_options(item)),
            // Inside a schema, `path` is a JsonPath.
            Kind::Object(fields) => {
                fields.iter_mut().filter(|(key, _)| *key != "schema").try_for_each(|(key, node)| match &mut node.kind {
                    Kind::Text { text, .. } if OPTIONS_WITH_MACROS.contains(&key.as_str()) => {
                        self.expand(text).map(|expanded| *text = expanded).map_err(|error| error.at(node.at.clone()))
                    }
                    _ => self.expand_options(node),
                })
            }
            _ => Ok(()),
        }
    }

    pub fn expand(&self, text: &str) -> Result<String> {
        let mut pieces = text.split("$[");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            // `$[0]` in SQL is a JSON path.
            match piece.split_once(']').filter(|_| piece.starts_with(|c: char| c.is_ascii_alphabetic())) {
                Some((body, rest)) => {
                    let value = self.evaluate(body).map_err(|reason| {
                        Error::job(format!("bad time macro $[{body}]: {reason}"))
                            .hint("macros look like $[yyyy-MM-dd], $[yyyyMMdd-1], $[HHmmss-1/24] and $[add_months(yyyyMM,-1)]")
                    })?;
                    expanded.extend([value.as_str(), rest]);
                }
                None => expanded.extend(["$[", piece]),
            }
        }
        Ok(expanded)
    }

    fn evaluate(&self, body: &str) -> Result<String, String> {
        let argument = |function: &str| body.strip_prefix(function)?.strip_prefix('(')?.strip_suffix(')');
        let out_of_range = |_| "the offset is out of range".to_owned();
        let (pattern, time) = if let Some(pattern) = argument("last_success") {
            (pattern, self.last_success.clone())
        } else if let Some((pattern, months)) = argument("add_months").and_then(|arguments| arguments.rsplit_once(','))
        {
            let months =
                product(months).filter(|months| months.fract() == 0.0).ok_or("the months are not a whole number")?;
            (
                pattern,
                Span::new()
                    .try_months(months as i64)
                    .and_then(|span| self.at.checked_add(span))
                    .map_err(out_of_range)?,
            )
        } else {
            let (pattern, days) = split_offset(body);
            // Whole days follow the calendar, so they keep the time of day when the clocks change.
            let seconds = (days.fract() * 86_400.0).round() as i64;
            let span = Span::new().try_days(days.trunc() as i64).and_then(|span| span.try_seconds(seconds));
            (pattern, span.and_then(|span| self.at.checked_add(span)).map_err(out_of_range)?)
        };
        jiff::fmt::strtime::format(text::to_strftime(pattern.trim())?, &time).map_err(|error| error.to_string())
    }
}

/// Takes trailing terms like `-1` and `+2/24` off a pattern, and sums them as days.
fn split_offset(body: &str) -> (&str, f64) {
    let (mut pattern, mut days) = (body, 0.0);
    while let Some((sign, term)) = pattern.rfind(['+', '-']).and_then(|sign| Some((sign, product(&pattern[sign..])?))) {
        (pattern, days) = (&pattern[..sign], days + term);
    }
    (pattern, days)
}

/// Evaluates `-7*2` or `10/24/60`.
fn product(term: &str) -> Option<f64> {
    let term = term.replace(' ', "");
    let operators = std::iter::once("*").chain(term.matches(['*', '/']));
    let value = term.split(['*', '/']).zip(operators).try_fold(1.0, |value, (number, operator)| {
        let number = f64::from(number.parse::<i32>().ok()?);
        Some(if operator == "*" { value * number } else { value / number })
    });
    value.filter(|value: &f64| value.is_finite())
}
