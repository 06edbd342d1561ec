mod options;

use karez_core::text::{self, Digits, Parser};
use karez_core::{Batch, Code, Column, DataType, Error, Result, Schema, Session, TableName, Value};
pub use options::AssertOptions;
use options::{Rule, RuleType, Rules};

use crate::volatile::Observer;

pub struct Assert(Rules);

fn broken(table: &TableName, what: String) -> Error {
    Error::new(Code::Assertion, format!("Assert failed for {table}: {what}"))
}

impl Assert {
    pub fn new(AssertOptions { rules }: AssertOptions) -> Result<Self> {
        for set in rules.tables_configs.iter().chain([&rules]) {
            let of_fields = set.field_rules.iter().flat_map(|field| &field.field_value).map(|rule| (rule, false));
            for (rule, of_rows) in set.row_rules.iter().map(|rule| (rule, true)).chain(of_fields) {
                let counts_rows = matches!(rule.rule_type, Some(RuleType::MinRow | RuleType::MaxRow));
                if counts_rows != of_rows || (rule.rule_type.is_none() && rule.equals_to.is_none()) {
                    return Err(Error::option(
                        "rules",
                        "`row_rules` take MIN_ROW and MAX_ROW; `field_value` takes the other types, or `equals_to`",
                    ));
                }
                if !matches!(rule.rule_type, None | Some(RuleType::Null | RuleType::NotNull)) && rule.bound().is_none()
                {
                    return Err(Error::option("rules", "a rule with MIN or MAX needs a number in `rule_value`"));
                }
            }
        }
        Ok(Self(rules))
    }

    fn rules_for(&self, table: &TableName) -> &Rules {
        let is_for = |entry: &&Rules| entry.table_path.as_ref().is_none_or(|path| table.answers_to(path));
        self.0.tables_configs.iter().find(is_for).unwrap_or(&self.0)
    }
}

impl Rule {
    fn bound(&self) -> Option<Digits> {
        Digits::parse(self.rule_value.as_deref()?)
    }

    /// For the rules that have a bound.
    fn admits(&self, number: &str) -> bool {
        let is_min = matches!(self.rule_type, Some(RuleType::Min | RuleType::MinLength | RuleType::MinRow));
        let order = Digits::parse(number).zip(self.bound()).map(|(number, bound)| number.compare(&bound));
        order.is_some_and(|order| if is_min { order.is_ge() } else { order.is_le() })
    }

    fn describe(&self) -> String {
        let name = self.rule_type.map(|kind| karez_core::to_json(&kind).replace('"', ""));
        let expected = self.equals_to.as_ref().map(|value| format!("equals_to {value}"));
        name.into_iter().chain(self.rule_value.clone()).chain(expected).collect::<Vec<_>>().join(" ")
    }

    fn holds(&self, value: Option<&Value>, data_type: &DataType) -> bool {
        let text = value.map(|value| text::to_string(value, data_type));
        let by_type = match self.rule_type {
            None => true,
            Some(RuleType::Null) => value.is_none(),
            Some(RuleType::NotNull) => value.is_some(),
            Some(RuleType::MinLength | RuleType::MaxLength) => {
                self.admits(&text.as_ref().map_or(0, |text| text.chars().count()).to_string())
            }
            Some(_) => data_type.is_number() && text.as_ref().is_some_and(|text| self.admits(text)),
        };
        by_type && self.equals_to.as_ref().zip(text).is_none_or(|(expected, text)| equals(expected, &text, data_type))
    }
}

fn equals(expected: &serde_json::Value, text: &str, data_type: &DataType) -> bool {
    let Ok(Some(cell)) = crate::cell_of(expected, data_type) else { return false };
    let Ok(Some(expected)) = Parser::default().value(data_type, &cell) else { return false };
    let expected = text::to_string(&expected, data_type);
    let json = |text| serde_json::from_str::<serde_json::Value>(text).ok();
    expected == text || (data_type.is_json() && json(&expected) == json(text))
}

/// A rule that gives no length, or more digits, is met by a narrower column.
fn has_type(column: &Column, expected: &DataType) -> bool {
    match (&column.data_type, expected) {
        (DataType::String { .. }, &DataType::TEXT) => true,
        (DataType::Decimal { precision, scale }, DataType::Decimal { precision: room, scale: same }) => {
            precision <= room && scale == same
        }
        (actual, expected) => actual == expected,
    }
}

impl Observer for Assert {
    const NAME: &str = "Assert";
    const SUMMARY: &str = "check the rows";

    fn tables(&self, tables: &[TableName]) -> Result<()> {
        let paths = self.0.tables_configs.iter().filter_map(|entry| entry.table_path.as_ref());
        if let Some(missing) = paths
            .chain(self.0.table_names.iter().flatten())
            .find(|name| !tables.iter().any(|table| table.answers_to(name)))
        {
            return Err(broken(&TableName::bare(missing), "no such table arrives".into()));
        }
        let unlisted = |table: &&TableName| {
            self.0.table_names.as_ref().is_some_and(|names| !names.iter().any(|name| table.answers_to(name)))
        };
        tables.iter().find(unlisted).map_or(Ok(()), |table| Err(broken(table, "it is not among `table-names`".into())))
    }

    fn schema(&self, table: &TableName, schema: &Schema) -> Result<()> {
        let rules = self.rules_for(table);
        let require = |holds: bool, what: String| if holds { Ok(()) } else { Err(broken(table, what)) };
        let column = |name: &str, data_type: Option<&DataType>| {
            let column = &schema.columns
                [schema.find(name).ok_or_else(|| broken(table, format!("it has no column \"{name}\"")))?];
            let expected = data_type.unwrap_or(&column.data_type);
            require(has_type(column, expected), format!("\"{name}\" is {}, not {expected}", column.data_type))
                .map(|()| column)
        };
        for rule in &rules.field_rules {
            column(&rule.field_name, rule.field_type.as_ref().map(|declared| &declared.0))?;
        }
        let definition = &rules.catalog_table_rule;
        if let Some(expected) = &definition.column_rule {
            require(
                expected.len() == schema.columns.len(),
                format!("it has {} columns, not {}", schema.columns.len(), expected.len()),
            )?;
            for rule in expected {
                let found = column(&rule.name, Some(&rule.data_type.0))?;
                let length = if let DataType::String { max_chars, .. } = found.data_type {
                    max_chars
                } else {
                    rule.column_length
                };
                let same = rule.nullable.is_none_or(|nullable| nullable == found.nullable)
                    && rule.column_length.is_none_or(|n| Some(n) == length);
                require(same, format!("\"{}\" has another length or nullability", rule.name))?;
            }
        }
        if let Some(expected) = definition.primary_key_rule.as_ref().map(|rule| &rule.primary_key_columns) {
            let key: Vec<&str> = schema.key_names().collect();
            require(
                key.len() == expected.len() && expected.iter().all(|name| key.contains(&name.as_str())),
                format!("its key is {key:?}"),
            )?;
        }
        definition
            .table_identifier_rule
            .iter()
            .try_for_each(|rule| require(table.answers_to(&rule.table), format!("it is not named {}", rule.table)))
    }

    fn rows(&self, table: &TableName, schema: &Schema, batch: &Batch, _: &Session) -> Result<()> {
        let views = batch.views();
        for field in &self.rules_for(table).field_rules {
            let index = schema.require("field_name", &field.field_name)?;
            for row in 0..batch.len() {
                let value = views[index].get(row);
                if let Some(rule) =
                    field.field_value.iter().find(|rule| !rule.holds(value.as_ref(), &schema.columns[index].data_type))
                {
                    let row = batch.row_as_json(schema, row);
                    return Err(broken(
                        table,
                        format!("\"{}\" breaks the rule {} in the row {row}", field.field_name, rule.describe()),
                    ));
                }
            }
        }
        Ok(())
    }

    fn total(&self, table: &TableName, rows: u64) -> Result<()> {
        match self.rules_for(table).row_rules.iter().find(|rule| !rule.admits(&rows.to_string())) {
            Some(rule) => Err(broken(table, format!("{rows} rows break the rule {}", rule.describe()))),
            None => Ok(()),
        }
    }
}
