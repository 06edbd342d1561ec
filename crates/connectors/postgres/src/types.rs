//! Column types, each way.

use karez_core::DataType;

pub fn postgres(data_type: &DataType) -> String {
    use DataType as T;
    let timed = |name: &str, digits: u8| if digits == 6 { name.into() } else { format!("{name}({digits})") };
    match data_type {
        T::Boolean => "boolean".into(),
        T::Int8 | T::Int16 => "smallint".into(),
        T::Int32 => "integer".into(),
        T::Int64 => "bigint".into(),
        T::Float32 => "real".into(),
        T::Float64 => "double precision".into(),
        T::Decimal { precision, scale } => format!("numeric({precision},{scale})"),
        T::Numeric { limit: Some((precision, scale @ 0..)) } => format!("numeric({precision},{scale})"),
        T::Numeric { .. } => "numeric".into(),
        T::String { max_chars: Some(length @ ..=10_485_760), padded } => {
            format!("{}({length})", if *padded { "char" } else { "varchar" })
        }
        T::String { .. } | T::Other(_) => "text".into(),
        T::Bytes => "bytea".into(),
        T::Date => "date".into(),
        T::Time { digits } => timed("time", *digits),
        T::Timestamp { digits } => timed("timestamp", *digits),
        T::TimestampTz { digits } => timed("timestamptz", *digits),
        T::Uuid => "uuid".into(),
        T::Array(element) if !element.is_json() => format!("{}[]", postgres(element)),
        T::Json | T::Array(_) | T::Map(..) | T::Row(_) => "jsonb".into(),
    }
}

/// Types that Karez carries as text, and that every PostgreSQL since 9.5 reads back exactly.
pub fn is_built_in(sql_type: &str) -> bool {
    const NAMES: &str = "bit box cidr circle daterange inet int4range int8range interval json line lseg macaddr numrange \
        path point polygon timetz tsquery tsrange tstzrange tsvector xml";
    let first_word = sql_type.split([' ', '(', '[']).next().unwrap_or_default();
    NAMES.split(' ').any(|name| name == first_word) || (first_word == "time" && sql_type.contains("with time zone"))
}

/// PostgreSQL itself also has its own types.
pub fn native(data_type: &DataType) -> String {
    match data_type {
        DataType::Other(name) if is_built_in(name) => name.clone(),
        _ => postgres(data_type),
    }
}

fn text_unless(exact: bool, data_type: &DataType) -> String {
    if exact { postgres(data_type) } else { "text".into() }
}

pub fn old_greenplum(data_type: &DataType) -> String {
    let name = postgres(data_type);
    text_unless(!name.starts_with("uuid") && name != "jsonb", data_type)
}

/// A bare numeric would be numeric(10,0), and round.
fn in_all_of_oushudb(data_type: &DataType) -> bool {
    !data_type.is_json() && !matches!(data_type, DataType::Numeric { .. } | DataType::Uuid)
}

pub fn orc(data_type: &DataType) -> String {
    text_unless(in_all_of_oushudb(data_type) && *data_type != DataType::Bytes, data_type)
}

pub fn magma(data_type: &DataType) -> String {
    text_unless(in_all_of_oushudb(data_type) && !matches!(data_type, DataType::TimestampTz { .. }), data_type)
}

/// Reads a type as the catalog or a user spells it.
pub fn parse(sql_type: &str) -> Option<DataType> {
    use DataType as T;
    let lower = sql_type.trim().to_lowercase();
    if let Some(element) = lower.strip_suffix("[]") {
        return Some(match parse(element)? {
            T::Other(_) | T::Json | T::Array(_) => T::Other(sql_type.into()),
            element => T::Array(Box::new(element)),
        });
    }
    let (before, rest) = lower.split_once('(').unwrap_or((&lower, ")"));
    let (sizes, after) = rest.split_once(')')?;
    let name = before.split_whitespace().chain(after.split_whitespace()).collect::<Vec<_>>().join(" ");
    let sizes: Vec<i32> = sizes.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    let (length, digits) = (sizes.first().map(|&n| n as u32), sizes.first().map_or(6, |&n| n.clamp(0, 6) as u8));
    Some(match (name.as_str(), sizes.as_slice()) {
        ("boolean" | "bool", _) => T::Boolean,
        ("smallint" | "int2" | "smallserial", _) => T::Int16,
        ("integer" | "int" | "int4" | "serial", _) => T::Int32,
        ("bigint" | "int8" | "bigserial", _) => T::Int64,
        ("real" | "float4", _) | ("float", [..=24]) => T::Float32,
        ("double precision" | "float8" | "float", _) => T::Float64,
        ("numeric" | "decimal", []) => T::NUMERIC,
        ("numeric" | "decimal", [precision, scale @ ..]) => {
            T::decimal(*precision as u16, scale.first().map_or(0, |&n| n as i16))
        }
        ("text" | "character varying" | "varchar", _) => T::String { max_chars: length, padded: false },
        ("character" | "char", _) => T::String { max_chars: length.or(Some(1)), padded: true },
        ("bpchar", _) => T::String { max_chars: length, padded: true },
        ("name", _) => T::String { max_chars: Some(63), padded: false },
        ("bytea", _) => T::Bytes,
        ("date", _) => T::Date,
        ("time" | "time without time zone", _) => T::Time { digits },
        ("timestamp" | "timestamp without time zone", _) => T::Timestamp { digits },
        ("timestamptz" | "timestamp with time zone", _) => T::TimestampTz { digits },
        ("uuid", _) => T::Uuid,
        ("jsonb", _) => T::Json,
        _ => T::Other(sql_type.into()),
    })
}
