//! Numbers as people read and type them.

use std::time::Duration;

/// `value` to `digits` significant digits, with an exponent only if it is very large or small.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".into(),
        1e-4..1e7 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

/// A count with its noun, as in "1 row" and "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An option's value, or what was expected.
pub type Parsed<T> = Result<T, &'static str>;

pub fn non_negative(text: &str) -> Parsed<f64> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a finite number that is at least 0, such as 0.5 or 1e-4")
}

pub fn positive(text: &str) -> Parsed<f64> {
    non_negative(text).ok().filter(|&number| number > 0.0).ok_or("expected a finite number above 0")
}

pub fn seconds(text: &str) -> Parsed<Duration> {
    Ok(Duration::try_from_secs_f64(non_negative(text)?).unwrap_or(Duration::MAX))
}
