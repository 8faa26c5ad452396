//! What dates, amounts and identifiers look like.

use crate::number::is_number;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const ID_WORDS: [&str; 10] =
    ["id", "key", "index", "idx", "code", "zip", "zipcode", "postcode", "uid", "userid"];
const TIME_WORDS: [&str; 4] = ["date", "time", "timestamp", "datetime"];
/// So many values that count up, or that are all days of the calendar, are no chance.
const SHORTEST_RUN: usize = 10;

/// As in `2020-01-31T12:00`, `31/1/20`, `2020-01`, `12:30` and `Jan 31, 2020`.
pub(super) fn like_date(field: &str) -> bool {
    let first = field.split([' ', 'T']).next().unwrap_or_default();
    let digits = |separator: char| -> Vec<usize> {
        let length = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
        first.split(separator).map(length).collect()
    };
    let is_day = |separator| {
        matches!(digits(separator)[..], [4, 1..=2, 1..=2] | [1..=2, 1..=2, 2 | 4] | [4, 2] | [2, 4])
    };
    let is_month = |word: &str| {
        word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word.to_lowercase()))
    };
    ['-', '/', '.'].into_iter().any(is_day)
        || matches!(digits(':')[..], [1..=2, 2, ..])
        || (field.contains(|c: char| c.is_ascii_digit())
            && field.split(|c: char| !c.is_alphabetic()).any(is_month))
}

/// As in `$1,200`, `USD 5`, `12%`, `5 kg`, `<0.1` and `(3)`, but not `A1`, `2nd` or `18-24`.
pub(super) fn like_amount(field: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let (Some(first), Some(last)) = (field.find(is_digit), field.rfind(is_digit)) else {
        return false;
    };
    let (before, after) = (&field[..first], &field[last + 1..]);
    let is_currency = before.contains('$')
        || before.strip_suffix(' ').is_some_and(|code| {
            code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_uppercase())
        });
    (is_currency || !before.contains(char::is_alphabetic))
        && !["st", "nd", "rd", "th"].iter().any(|ordinal| after.starts_with(ordinal))
        && is_number(&field.as_bytes()[first..=last])
}

/// What a column of numbers holds, if its `name` or its `values` show that it is no quantity.
pub(super) fn like_no_quantity<'a>(
    name: &str,
    values: impl Iterator<Item = &'a [u8]> + Clone,
) -> Option<&'static str> {
    let whole = |field: &[u8]| {
        let digits = field.strip_suffix(b".0").unwrap_or(field);
        str::from_utf8(digits).ok()?.parse::<u128>().ok()
    };
    let numbers: Vec<_> = values.clone().map(whole).collect::<Option<_>>()?;
    let is_run = numbers.len() >= SHORTEST_RUN;
    let is_day = |&number: &u128| {
        matches!((number / 10_000, number / 100 % 100, number % 100), (1900..=2100, 1..=12, 1..=31))
    };
    let word = last_word(name);
    let is_named = |words: &[&str]| words.contains(&word.as_str()) && !numbers.is_empty();
    let is_stamp = is_named(&TIME_WORDS) && numbers.iter().all(|&number| number >= 10_000_000);
    if is_stamp || (is_run && numbers.iter().all(is_day)) {
        return Some("dates");
    }
    let counts_up =
        is_run && numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1));
    let is_padded = values.clone().any(|field| matches!(field, [b'0', b'0'..=b'9', _, ..]));
    (is_named(&ID_WORDS) || counts_up || is_padded).then_some("identifiers")
}

/// That of `patient_id`, `Patient ID` and `patientId` is `id`.
fn last_word(name: &str) -> String {
    let word = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    word[word.as_bytes().windows(2).rposition(is_hump).map_or(0, |at| at + 1)..].to_lowercase()
}
