//! Row keys are text as Java's `toString` gives it, so that they are the same as those that SeaTunnel wrote.

use karez_core::text::{self, Digits};
use karez_core::{DataType, Value};

pub fn write_part(value: &Value, data_type: &DataType, out: &mut Vec<u8>) {
    use DataType as T;
    match (value, data_type) {
        (Value::Variable(bytes), T::Bytes) => out.extend_from_slice(bytes),
        (_, T::Float32 | T::Float64) => out.extend(float(text::to_string(value, data_type)).bytes()),
        (_, T::Decimal { .. } | T::Numeric { .. }) => out.extend(decimal(text::to_string(value, data_type)).bytes()),
        (_, T::Time { .. } | T::Timestamp { .. } | T::TimestampTz { .. }) => {
            out.extend(time(&text::to_string(value, data_type)).bytes())
        }
        _ => text::write(value, data_type, out),
    }
}

fn scientific(number: &Digits, digits: &[u8], exponent: i64) -> String {
    let (first, rest) = str::from_utf8(digits).expect("ASCII").split_at(1);
    format!(
        "{}{first}{}{rest}E{exponent}",
        if number.negative { "-" } else { "" },
        if rest.is_empty() { "" } else { "." }
    )
}

/// Plain from a thousandth up to ten million.
fn float(shortest: String) -> String {
    match Digits::parse(&shortest) {
        Some(number) if !number.digits.is_empty() && !(-2..=7).contains(&number.magnitude()) => {
            let mut digits = number.significant().to_vec();
            digits.resize(digits.len().max(2), b'0');
            scientific(&number, &digits, number.magnitude() - 1)
        }
        _ => shortest,
    }
}

/// Plain down to a millionth.
fn decimal(plain: String) -> String {
    let Some(number) = Digits::parse(&plain) else { return plain };
    let digits = if number.digits.is_empty() { b"0" } else { &number.digits[..] };
    let exponent = digits.len() as i64 - 1 + number.exponent;
    if exponent < -6 { scientific(&number, digits, exponent) } else { plain }
}

/// `03:04`, `03:04:05`, `03:04:05.120`; a date before it ends in `T`.
fn time(canonical: &str) -> String {
    let (text, zone) = canonical.strip_suffix("+00:00").map_or((canonical, ""), |text| (text, "Z"));
    let text = text.replace(' ', "T");
    match text.split_once('.') {
        Some((whole, fraction)) => {
            format!("{whole}.{fraction:0<width$}{zone}", width = fraction.len().next_multiple_of(3))
        }
        None => format!("{}{zone}", text.strip_suffix(":00").unwrap_or(&text)),
    }
}

#[cfg(test)]
mod tests {
    use karez_core::text::Parser;

    use super::*;

    #[test]
    fn parts_are_spelt_as_java_spells_them() {
        for (data_type, value, expected) in [
            ("int", "-42", "-42"),
            ("boolean", "1", "true"),
            ("double", "1e7", "1.0E7"),
            ("double", "9999999", "9999999.0"),
            ("double", "0.001", "0.001"),
            ("double", "-0.00012", "-1.2E-4"),
            ("double", "0", "0.0"),
            ("float", "4.3", "4.3"),
            ("decimal(10,2)", "999999.9", "999999.90"),
            ("decimal(10,8)", "0.0000001", "1.0E-7"),
            ("decimal(10,8)", "0", "0E-8"),
            ("date", "2024/1/2", "2024-01-02"),
            ("time", "00:00:00", "00:00"),
            ("timestamp", "2024-01-02 03:04:00", "2024-01-02T03:04"),
            ("timestamp", "2024-01-02 03:04:05.12", "2024-01-02T03:04:05.120"),
            ("timestamp_tz", "2024-01-02 03:04:05.1234+01", "2024-01-02T02:04:05.123400Z"),
        ] {
            let (data_type, mut key) = (data_type.parse().unwrap(), Vec::new());
            write_part(&Parser::default().value(&data_type, value.as_bytes()).unwrap().unwrap(), &data_type, &mut key);
            assert_eq!(String::from_utf8(key).unwrap(), expected);
        }
    }
}
