//! What dates, amounts and identifiers look like.

use crate::number::is_number;

const MONTHS: &str =
    "january february march april may june july august september october november december";
const ID_WORDS: [&str; 9] =
    ["id", "key", "index", "idx", "code", "zip", "zipcode", "postcode", "uid"];
/// These make an identifier of another word, as in `customer_no`.
const ID_ENDINGS: [&str; 4] = ["id", "no", "nr", "number"];
/// With no break before the ending, only the stem tells `customerid` from `acid` and `casino`.
const ID_STEMS: &str = "account case client customer employee invoice item member movie order \
    patient person product record row sample session shop store student subject transaction user";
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
    if numbers.is_empty() {
        return None;
    }
    let last = words(name).pop().unwrap_or_default();
    let is_stamp =
        TIME_WORDS.contains(&last.as_str()) && numbers.iter().all(|&number| number >= 10_000_000);
    if is_stamp || (is_run && numbers.iter().all(is_day)) {
        return Some("dates");
    }
    let counts_up =
        is_run && numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1));
    let is_padded = values.clone().any(|field| matches!(field, [b'0', b'0'..=b'9', _, ..]));
    (may_name_identifiers(name) || counts_up || is_padded).then_some("identifiers")
}

/// Over whole numbers, even a bare `patient` or `store` does.
pub(super) fn may_name_identifiers(name: &str) -> bool {
    names_identifiers(name) || ID_STEMS.split(' ').any(|stem| stem.eq_ignore_ascii_case(name))
}

/// As in `1O`, `l.5`, `1.2.3` and `5%`, but not `x1`.
pub(super) fn like_typo(field: &[u8]) -> bool {
    let mut letters = field.iter().filter(|byte| !byte.is_ascii() || byte.is_ascii_alphabetic());
    let is_slip = |letter: &u8| b"OolI".contains(letter) || *letter != field[0];
    field.iter().any(u8::is_ascii_digit)
        && letters.next().is_none_or(is_slip)
        && letters.count() == 0
}

/// As do `zip`, `patientId`, `id_customer`, `customer_no` and `customerid`.
pub(crate) fn names_identifiers(name: &str) -> bool {
    let words = words(name);
    let [first, last] = [words.first(), words.last()].map(|word| word.map_or("", String::as_str));
    let has_ending = |ending: &&str| match last.strip_suffix(ending) {
        Some("") => words.len() > 1,
        stem => ID_STEMS.split(' ').any(|known| Some(known) == stem),
    };
    first == "id" || ID_WORDS.contains(&last) || ID_ENDINGS.iter().any(has_ending)
}

/// Those of `patient_id`, `Patient ID` and `patientId` are `patient` and `id`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((previous.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
