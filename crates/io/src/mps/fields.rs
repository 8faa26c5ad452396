//! The lines of a file, and the fields of a line.

use std::ops::Range;

use crate::error::quote;
use crate::number::why_not;
use crate::text::line_length;

/// The columns of the fixed form's fields. A number may run on into the gap behind it.
const FIXED: [Range<usize>; 6] = [1..3, 4..12, 14..22, 24..39, 39..47, 49..usize::MAX];
/// The largest coefficient that can be solved with.
const LARGEST: f64 = 1e100;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Free,
    Fixed,
}

/// Each line and its number.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    let next = move || {
        let line = text.split_off(..line_length(text)).filter(|l| l.len() + text.len() > 0)?;
        text = text.strip_prefix(b"\r\n").or(text.get(1..)).unwrap_or_default();
        Some(line.trim_ascii_end())
    };
    std::iter::from_fn(next).zip(1..)
}

pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The fields that are not blank, from the columns of the fixed form.
pub fn fixed(line: &[u8]) -> Result<impl Iterator<Item = &[u8]>, String> {
    let is_filled = |&at: &usize| line.get(at).is_some_and(|&byte| byte != b' ');
    if let Some(at) = [0, 3, 12, 13, 22, 23, 38, 47, 48].into_iter().find(is_filled) {
        return Err(format!("the file is in fixed form, which leaves column {} blank", at + 1));
    }
    let field = |span: Range<usize>| line.get(span.start..span.end.min(line.len()));
    Ok(FIXED.into_iter().filter_map(field).map(<[u8]>::trim_ascii).filter(|f| !f.is_empty()))
}

/// A number, which may be infinite or have Fortran's D for its exponent.
pub fn bound(field: &[u8]) -> Result<f64, String> {
    let parse = |text: &[u8]| fast_float2::parse::<f64, _>(text).ok().filter(|v| !v.is_nan());
    let respell = |&byte: &u8| if byte.eq_ignore_ascii_case(&b'd') { b'e' } else { byte };
    (parse(field).or_else(|| parse(&field.iter().map(respell).collect::<Vec<_>>())))
        .ok_or_else(|| why_not(field))
}

pub fn finite(field: &[u8]) -> Result<f64, String> {
    let value = bound(field)?;
    match value.abs() {
        ..=LARGEST => Ok(value),
        f64::INFINITY => Err(format!("{} is not finite", quote(field))),
        _ => Err(format!("{} is beyond ±{LARGEST:e}; rescale the problem", quote(field))),
    }
}
