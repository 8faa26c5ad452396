//! The values of one column in one row group, as numbers or as text whatever their type.

use std::fmt::Display;
use std::io::Write;

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType, FixedLenByteArray};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Floats of 32 or 64 bits, or truth values.
    Real,
    Whole {
        is_unsigned: bool,
    },
    Half,
    /// Integers, with so many of their digits after the point.
    Decimal(i32),
    Text,
    Uuid,
    Time,
    Nested,
}

impl Kind {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        match (column.physical_type(), column.converted_type(), column.logical_type_ref()) {
            _ if column.max_rep_level() > 0 => Self::Nested,
            (Type::INT96, ..)
            | (_, C::DATE | C::INTERVAL | C::TIME_MILLIS | C::TIME_MICROS, _)
            | (_, C::TIMESTAMP_MILLIS | C::TIMESTAMP_MICROS, _)
            | (.., Some(LogicalType::Time(_) | LogicalType::Timestamp(_))) => Self::Time,
            (_, C::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (.., Some(LogicalType::Float16)) => Self::Half,
            (.., Some(LogicalType::Uuid)) => Self::Uuid,
            (Type::INT32 | Type::INT64, converted, _) => {
                Self::Whole { is_unsigned: matches!(converted, C::UINT_32 | C::UINT_64) }
            }
            (Type::BOOLEAN | Type::FLOAT | Type::DOUBLE, ..) => Self::Real,
            (Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY, ..) => Self::Text,
        }
    }

    /// Whether its values convert to numbers without going through text.
    pub fn is_native(self) -> bool {
        matches!(self, Self::Real | Self::Whole { .. })
    }
}

pub(super) struct Values {
    reader: ColumnReader,
    kind: Kind,
    /// For each row of a batch, 1 if it has a value. Empty if all must have.
    levels: Vec<i16>,
}

/// Evaluates `$body` with `$typed` as the reader of whichever type `$reader` is.
macro_rules! with_reader {
    ($reader:expr, $typed:ident => $body:expr) => {
        match $reader {
            ColumnReader::BoolColumnReader($typed) => $body,
            ColumnReader::Int32ColumnReader($typed) => $body,
            ColumnReader::Int64ColumnReader($typed) => $body,
            ColumnReader::Int96ColumnReader($typed) => $body,
            ColumnReader::FloatColumnReader($typed) => $body,
            ColumnReader::DoubleColumnReader($typed) => $body,
            ColumnReader::ByteArrayColumnReader($typed) => $body,
            ColumnReader::FixedLenByteArrayColumnReader($typed) => $body,
        }
    };
}

impl Values {
    pub fn new(reader: ColumnReader, kind: Kind) -> Self {
        Self { reader, kind, levels: Vec::new() }
    }

    pub fn skip(&mut self, rows: usize) -> Result<()> {
        check_count(with_reader!(&mut self.reader, reader => reader.skip_records(rows))?, rows)
    }

    /// Adds to `numbers` the next rows of a [native](Kind::is_native) column, with NaN for null.
    pub fn numbers(&mut self, rows: usize, numbers: &mut Vec<f64>) -> Result<()> {
        let (levels, is_unsigned) =
            (&mut self.levels, self.kind == Kind::Whole { is_unsigned: true });
        let start = numbers.len();
        match &mut self.reader {
            ColumnReader::DoubleColumnReader(reader) => {
                *numbers = read(reader, rows, levels, std::mem::take(numbers))?
            }
            ColumnReader::FloatColumnReader(reader) => {
                numbers.extend(read(reader, rows, levels, Vec::new())?.into_iter().map(f64::from))
            }
            ColumnReader::BoolColumnReader(reader) => {
                numbers.extend(read(reader, rows, levels, Vec::new())?.into_iter().map(f64::from))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                let widen =
                    |value: i32| if is_unsigned { f64::from(value as u32) } else { value.into() };
                numbers.extend(read(reader, rows, levels, Vec::new())?.into_iter().map(widen))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                let widen =
                    |value: i64| if is_unsigned { value as u64 as f64 } else { value as f64 };
                numbers.extend(read(reader, rows, levels, Vec::new())?.into_iter().map(widen))
            }
            _ => unreachable!("the column is not native"),
        }
        if numbers.len() < start + rows {
            let mut present = numbers.split_off(start).into_iter();
            let next =
                |&level: &i16| if level > 0 { present.next() } else { None }.unwrap_or(f64::NAN);
            numbers.extend(levels.iter().map(next));
        }
        check_count(numbers.len() - start, rows)
    }

    /// Calls `take` with each of the next rows as a table would spell it. Null is blank.
    pub fn texts(&mut self, rows: usize, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        let (levels, kind) = (&mut self.levels, self.kind);
        let is_unsigned = kind == Kind::Whole { is_unsigned: true };
        macro_rules! spell {
            ($reader:expr, $spell:expr) => {{
                let values = read($reader, rows, levels, Vec::new())?;
                let (mut values, mut text) = (values.iter(), Vec::new());
                for row in 0..rows {
                    text.clear();
                    if levels.get(row) != Some(&0)
                        && let Some(value) = values.next()
                    {
                        $spell(value, &mut text);
                    }
                    take(text.trim_ascii());
                }
            }};
        }
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => spell!(reader, display),
            ColumnReader::FloatColumnReader(reader) => {
                spell!(reader, |&value: &f32, text| real(value.is_nan(), &value, text))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                spell!(reader, |&value: &f64, text| real(value.is_nan(), &value, text))
            }
            ColumnReader::Int32ColumnReader(reader) => spell!(reader, |&value: &i32, text| {
                integer(if is_unsigned { (value as u32).into() } else { value.into() }, kind, text)
            }),
            ColumnReader::Int64ColumnReader(reader) => spell!(reader, |&value: &i64, text| {
                integer(if is_unsigned { (value as u64).into() } else { value.into() }, kind, text)
            }),
            ColumnReader::ByteArrayColumnReader(reader) if kind == Kind::Text => {
                let values = read(reader, rows, levels, Vec::new())?;
                let mut values = values.iter();
                for row in 0..rows {
                    let value = if levels.get(row) == Some(&0) { None } else { values.next() };
                    take(value.map_or(&[], |value| value.data().trim_ascii()));
                }
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                spell!(reader, |value: &ByteArray, text| bytes(value.data(), kind, text))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                spell!(reader, |value: &FixedLenByteArray, text| bytes(value.data(), kind, text))
            }
            ColumnReader::Int96ColumnReader(_) => unreachable!("times are refused"),
        }
        Ok(())
    }
}

/// `values`, with those that the next rows have added.
fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    levels: &mut Vec<i16>,
    mut values: Vec<T::T>,
) -> Result<Vec<T::T>> {
    levels.clear();
    let (found, ..) = reader.read_records(rows, Some(levels), None, &mut values)?;
    check_count(found, rows).map(|()| values)
}

fn check_count(found: usize, rows: usize) -> Result<()> {
    let fault = || ParquetError::General("a column ends too soon".into());
    if found == rows { Ok(()) } else { Err(fault()) }
}

fn display(value: &dyn Display, text: &mut Vec<u8>) {
    write!(text, "{value}").expect("memory can be written to");
}

/// NaN is how pandas keeps a gap among numbers.
fn real(is_nan: bool, value: &dyn Display, text: &mut Vec<u8>) {
    if !is_nan {
        display(value, text);
    }
}

#[inline]
fn integer(value: i128, kind: Kind, text: &mut Vec<u8>) {
    match kind {
        Kind::Decimal(scale) if scale != 0 => {
            display(&format_args!("{value}e{}", -i64::from(scale)), text)
        }
        _ => match i64::try_from(value) {
            Ok(value) => text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Err(_) => display(&value, text),
        },
    }
}

fn bytes(value: &[u8], kind: Kind, text: &mut Vec<u8>) {
    match (kind, value) {
        (Kind::Half, &[low, high]) => display(&f16::from_le_bytes([low, high]).to_f64(), text),
        (Kind::Decimal(_), [first, rest @ ..]) => {
            let push =
                |high: i128, &byte| high.checked_mul(256).map(|high| high | i128::from(byte));
            match rest.iter().try_fold(i128::from(*first as i8), push) {
                Some(value) => integer(value, kind, text),
                None => text.extend_from_slice(b"a decimal of over 38 digits"),
            }
        }
        (Kind::Uuid, _) => value.iter().enumerate().for_each(|(at, byte)| {
            let dash = if [4, 6, 8, 10].contains(&at) { "-" } else { "" };
            display(&format_args!("{dash}{byte:02x}"), text)
        }),
        _ => text.extend_from_slice(value),
    }
}
