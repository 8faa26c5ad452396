//! Numbers for people to read.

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
