//! Numbers as people write them, and the reasons why a field is not one.

use crate::error::quote;

/// What may stand between thousands with either decimal mark.
const THOUSANDS_SPACES: [&str; 5] = [" ", "\u{a0}", "\u{202f}", "'", "’"];

/// What separates a number's whole part from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in 1.5.
    Point,
    /// As in 1,5.
    Comma,
}

impl DecimalMark {
    pub(crate) const ALL: [Self; 2] = [Self::Point, Self::Comma];

    pub(crate) fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    pub(crate) fn option(self) -> &'static str {
        match self {
            Self::Point => "--decimal point",
            Self::Comma => "--decimal comma",
        }
    }
}

/// How a file writes its numbers.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    pub mark: DecimalMark,
    /// Whether the other mark may stand between the thousands of a whole number.
    pub grouped: bool,
}

impl Notation {
    pub const PLAIN: Self = Self { mark: DecimalMark::Point, grouped: false };

    pub fn grouped(mark: DecimalMark) -> Self {
        Self { mark, grouped: true }
    }

    /// The finite number that the whole of `field` spells.
    pub fn parse(self, field: &[u8]) -> Option<f64> {
        let (mark, separator) = (self.mark.byte(), self.mark.other().byte());
        if self.mark == DecimalMark::Point
            && let Some(value) = parse_plain(field)
        {
            return Some(value);
        }
        let mut plain = [0; 64];
        let mut length = 0;
        let mut rest = field;
        while let [byte, after @ ..] = rest {
            let space =
                THOUSANDS_SPACES.iter().find_map(|space| rest.strip_prefix(space.as_bytes()));
            *plain.get_mut(length)? = if space.is_some() { separator } else { *byte };
            (rest, length) = (space.unwrap_or(after), length + 1);
        }
        // The other mark is in no doubt if the decimal mark is there too.
        let may_group = self.grouped || field.contains(&mark) || !field.contains(&separator);
        if plain[..length].contains(&separator)
            && !(may_group && is_grouped(&plain[..length], separator))
        {
            return None;
        }
        let mut kept = 0;
        for at in 0..length {
            let byte = plain[at];
            plain[kept] = if byte == mark { b'.' } else { byte };
            kept += usize::from(byte != separator);
        }
        parse_plain(&plain[..kept])
    }

    /// As [`parse`](Self::parse), with `true` and `false` for 1 and 0.
    pub fn parse_cell(self, field: &[u8]) -> Option<f64> {
        self.parse(field).or_else(|| {
            let truth = ["false", "true"].iter().position(|word| is_word(field, word));
            truth.map(|value| value as f64)
        })
    }
}

/// The finite number at the start of `bytes`, and its length.
#[inline]
pub(crate) fn parse_leading(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial::<f64, _>(bytes).ok().filter(|(value, _)| value.is_finite())
}

fn parse_plain(field: &[u8]) -> Option<f64> {
    parse_leading(field).filter(|&(_, length)| length == field.len()).map(|(value, _)| value)
}

/// Whether `separator` stands between the thousands of the whole part, and nowhere else.
fn is_grouped(field: &[u8], separator: u8) -> bool {
    let field = field.strip_prefix(b"-").or(field.strip_prefix(b"+")).unwrap_or(field);
    let length = field.iter().take_while(|&&b| b.is_ascii_digit() || b == separator).count();
    let mut groups = field[..length].split(|&byte| byte == separator);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && first[0] != b'0')
        && groups.all(|group| group.len() == 3)
        && !field[length..].contains(&separator)
}

/// Whether `field` is a number with either mark.
pub(crate) fn is_number(field: &[u8]) -> bool {
    // "1," is a number and a delimiter.
    !field.ends_with(b",")
        && DecimalMark::ALL.iter().any(|&mark| Notation::grouped(mark).parse_cell(field).is_some())
}

fn is_word(field: &[u8], word: &str) -> bool {
    field.eq_ignore_ascii_case(word.as_bytes())
}

/// Whether `field` is one of the usual ways to write that a value is missing.
#[inline]
pub fn is_missing(field: &[u8]) -> bool {
    field.len() <= 4
        && ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "."]
            .iter()
            .any(|w| is_word(field, w))
}

pub(crate) fn is_infinite(field: &[u8]) -> bool {
    fast_float2::parse::<f64, _>(field).is_ok_and(f64::is_infinite)
}

/// Why `field` is not a number.
pub(crate) fn why_not(field: &[u8]) -> String {
    let text = quote(field);
    if field.is_empty() {
        "the value is missing".into()
    } else if is_missing(field) {
        format!("the value is missing ({text})")
    } else if is_infinite(field) {
        format!("{text} is not a finite number")
    } else {
        format!("{text} is not a number")
    }
}
