//! A column of text at a time. The commonest spelling of each type has a short cut, and all else falls to
//! [`Parser::value`], which has the last word on what is valid.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};

use super::{Fit, Misfits, Parser, number, temporal};
use crate::{DataType, Value};

struct Collector<'p> {
    parser: &'p Parser,
    data_type: &'p DataType,
    null_rows: Vec<usize>,
    misfits: Misfits,
}

impl Parser {
    /// Reads a column. A cell that does not fit is listed and left NULL.
    pub fn column<'a>(
        &self,
        data_type: &DataType,
        cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    ) -> (ArrayRef, Misfits) {
        use DataType as T;
        let mut collector = Collector { parser: self, data_type, null_rows: Vec::new(), misfits: Vec::new() };
        let plain_point = self.decimal_separator.is_none();
        let array = match *data_type {
            T::Int8 | T::Int16 | T::Int32 | T::Int64 => {
                let range = data_type.integer_range().expect("an integer type");
                let (min, max) = range.into_inner();
                collector.integers(cells, |cell| number::plain_integer(cell).filter(|&n| min <= n && n <= max))
            }
            T::Date => collector.integers(cells, |cell| temporal::plain_date(cell).filter(|_| self.date.is_none())),
            T::Timestamp { digits } => collector
                .integers(cells, |cell| temporal::plain_timestamp(cell, digits).filter(|_| self.datetime.is_none())),
            T::Time { .. } | T::TimestampTz { .. } => collector.integers(cells, |_| None),
            T::Decimal { precision, scale } => {
                let limit = 10i128.pow(precision.into());
                collector.primitives::<Decimal128Type>(
                    cells,
                    |cell| number::plain_decimal(cell, scale).filter(|digits| plain_point && digits.abs() < limit),
                    |value| if let Value::Decimal(digits) = value { Some(digits) } else { None },
                )
            }
            T::Float32 | T::Float64 => {
                let (single, exact) = (*data_type == T::Float32, self.fit == Fit::Exact);
                collector.primitives::<Float64Type>(
                    cells,
                    |cell| number::plain_float(cell, single, exact).filter(|_| plain_point),
                    |value| if let Value::Float(float) = value { Some(float) } else { None },
                )
            }
            T::Boolean => collector.booleans(cells),
            T::Bytes => Arc::new(collector.variable(cells, |_| true)),
            T::String { max_chars, padded } => {
                let max = max_chars.map_or(usize::MAX, |max| max as usize);
                collector.text(cells, |cell| cell.len() <= max && !(padded && cell.last() == Some(&b' ')))
            }
            T::Numeric { limit: None } => collector.text(cells, |cell| plain_point && number::is_canonical(cell)),
            T::Numeric { .. } | T::Uuid | T::Json | T::Array(_) | T::Map(..) | T::Row(_) | T::Other(_) => {
                collector.text(cells, |_| false)
            }
        };
        (array, collector.misfits)
    }
}

impl Collector<'_> {
    #[inline(never)]
    fn general<'a>(&mut self, row: usize, cell: Option<&'a [u8]>) -> Option<Value<'a>> {
        let parsed = cell.map_or(Ok(None), |cell| self.parser.value(self.data_type, cell));
        let value = parsed.unwrap_or_else(|misfit| {
            self.misfits.push((row, misfit));
            None
        });
        if value.is_none() {
            self.null_rows.push(row);
        }
        value
    }

    fn nulls(&mut self, rows: usize) -> Option<NullBuffer> {
        (!self.null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            self.null_rows.drain(..).for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        })
    }

    #[inline]
    fn primitives<'a, T: ArrowPrimitiveType>(
        &mut self,
        cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        short_cut: impl Fn(&[u8]) -> Option<T::Native>,
        unwrap: impl Fn(Value) -> Option<T::Native>,
    ) -> ArrayRef {
        let parse = |(row, cell): (usize, Option<&[u8]>)| match cell.and_then(&short_cut) {
            Some(value) => value,
            None => self.general(row, cell).map_or_else(Default::default, |value| unwrap(value).expect("its layout")),
        };
        let values: Vec<T::Native> = cells.enumerate().map(parse).collect();
        let nulls = self.nulls(values.len());
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
    }

    #[inline]
    fn integers<'a>(
        &mut self,
        cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        short_cut: impl Fn(&[u8]) -> Option<i64>,
    ) -> ArrayRef {
        self.primitives::<Int64Type>(
            cells,
            short_cut,
            |value| if let Value::Integer(n) = value { Some(n) } else { None },
        )
    }

    fn booleans<'a>(&mut self, cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>) -> ArrayRef {
        let rows = cells.len();
        let values =
            cells.enumerate().map(|(row, cell)| self.general(row, cell) == Some(Value::Boolean(true))).collect();
        Arc::new(BooleanArray::new(values, self.nulls(rows)))
    }

    #[inline]
    fn variable<'a>(
        &mut self,
        cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        fits_as_is: impl Fn(&[u8]) -> bool,
    ) -> BinaryArray {
        let rows = cells.len();
        let mut data = Vec::with_capacity(rows * 8);
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        for (row, cell) in cells.enumerate() {
            match cell {
                Some(cell) if fits_as_is(cell) => data.extend_from_slice(cell),
                _ => {
                    if let Some(Value::Variable(bytes)) = self.general(row, cell) {
                        data.extend_from_slice(&bytes);
                    }
                }
            }
            offsets.push(data.len() as i32);
        }
        BinaryArray::new(OffsetBuffer::new(offsets.into()), data.into(), self.nulls(rows))
    }

    /// Checks the encoding of the whole column at once, and looks at single cells only where that fails.
    #[inline]
    fn text<'a>(
        &mut self,
        cells: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        fits_as_is: impl Fn(&[u8]) -> bool,
    ) -> ArrayRef {
        let bytes = self.variable(cells, fits_as_is);
        Arc::new(StringArray::try_from_binary(bytes.clone()).unwrap_or_else(|_| self.valid_text(&bytes)))
    }

    #[cold]
    fn valid_text(&mut self, bytes: &BinaryArray) -> StringArray {
        let valid = self.variable(bytes.iter(), |cell| str::from_utf8(cell).is_ok());
        StringArray::try_from_binary(valid).expect("each cell was checked")
    }
}
