//! The levels that all ranks agree on.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Category, Coded, Guess};
use crate::data::Data;
use crate::error::{Result, quote};
use crate::number::{Notation, is_number};
use crate::ranks::Ranks;
use crate::table::names_identifiers;

/// So few levels make a category even if most have one row, unless all have.
const FEW_LEVELS: usize = 20;
/// So few rows may all differ by chance.
const FEW_ROWS: usize = 5;
/// Under a name such as `order_id`, it takes so many rows for each level to make a category.
const ROWS_PER_ID: usize = 10;

/// A level, with the number of its rows and their weight.
type Tally = (String, usize, f64);

/// The categories, with the levels of all ranks' rows. The `coded` rows are numbered to match.
pub(super) fn pool(coded: &mut [Coded], data: &mut Data, ranks: Ranks) -> Result<Vec<Category>> {
    let own: Vec<_> = coded.iter().map(|coded| tally(coded, data.weights.as_deref())).collect();
    let mut all: Vec<_> = ranks.gather(Ok(own))?.into_iter().map(Vec::into_iter).collect();
    let (mut categories, mut added) = (Vec::new(), 0);
    for (at, coded) in coded.iter_mut().enumerate() {
        let tallies = merge(all.iter_mut().filter_map(Iterator::next).flatten().collect());
        if let Some(guess) = &coded.column.guess {
            check(guess, &coded.name, &tallies)?;
            data.notes.extend(twins(&coded.name, &tallies));
        }
        if let Some((level, ..)) = tallies.iter().find(|tally| tally.0.contains(['\n', '\r'])) {
            let (level, column) = (quote(level), quote(&coded.name));
            data.notes
                .push(format!("the level {level} of {column} spans lines; is a quote left open?"));
        }
        let known: HashMap<_, _> = tallies.iter().map(|tally| tally.0.as_str()).zip(0..).collect();
        // A level whose rows were all left out is not known, nor asked for.
        let position = |level: &String| known.get(&*plain(level)).copied().unwrap_or(0);
        let positions: Vec<u32> = coded.levels.iter().map(position).collect();
        coded.codes.iter_mut().for_each(|code| *code = positions[*code as usize]);

        let total = tallies.iter().map(|tally| tally.2).sum::<f64>().max(f64::MIN_POSITIVE);
        let (levels, shares): (Vec<_>, _) =
            tallies.into_iter().map(|(level, _, weight)| (level, weight / total)).unzip();
        let first = coded.column.feature - at + added;
        added += levels.len();
        categories.push(Category { column: coded.name.clone(), first, levels, shares });
    }
    Ok(categories)
}

fn tally(coded: &Coded, weights: Option<&[f64]>) -> Vec<Tally> {
    let mut totals = vec![(0, 0.0); coded.levels.len()];
    for (row, &code) in coded.codes.iter().enumerate() {
        let (rows, weight) = &mut totals[code as usize];
        *rows += 1;
        *weight += weights.map_or(1.0, |weights| weights[row]);
    }
    let used = coded.levels.iter().zip(totals).filter(|(_, (rows, _))| *rows > 0);
    used.map(|(level, (rows, weight))| (plain(level).into_owned(), rows, weight)).collect()
}

/// One spelling for what programs write in several: `3.0` is `3`, `0,50` is `0.5`, `TRUE` is `true`.
pub(super) fn plain(level: &str) -> Cow<'_, str> {
    if let Some(truth) = ["false", "true"].iter().find(|word| level.eq_ignore_ascii_case(word)) {
        return (*truth).into();
    }
    let Some((whole, fraction)) = level.split_once(['.', ',']) else { return level.into() };
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let may_be_thousands = fraction.len() == 3 && digits.len() <= 3 && !digits.starts_with('0');
    if !is_digits(digits) || !is_digits(fraction) || may_be_thousands {
        return level.into();
    }
    match fraction.trim_end_matches('0') {
        "" => whole.into(),
        fraction => format!("{whole}.{fraction}").into(),
    }
}

/// One tally for each level: numbers by value, then text in Unicode order.
fn merge(tallies: Vec<Tally>) -> Vec<Tally> {
    let value = |tally: &Tally| Notation::PLAIN.parse(tally.0.as_bytes()).unwrap_or(f64::INFINITY);
    let mut keyed: Vec<_> = tallies.into_iter().map(|tally| (value(&tally), tally)).collect();
    keyed.sort_by(|(a, x), (b, y)| a.total_cmp(b).then_with(|| x.0.cmp(&y.0)));
    let mut tallies: Vec<_> = keyed.into_iter().map(|(_, tally)| tally).collect();
    tallies.dedup_by(|next, kept| {
        if next.0 == kept.0 {
            (kept.1, kept.2) = (kept.1 + next.1, kept.2 + next.2);
        }
        next.0 == kept.0
    });
    tallies
}

/// Refuses a column that its first rows made look like a category, and the rest do not.
fn check(guess: &Guess, column: &str, tallies: &[Tally]) -> Result<()> {
    let Guess { example, place, option } = guess;
    let present = tallies.iter().filter(|tally| !tally.0.is_empty());
    let (levels, rows) = (present.clone().count(), present.clone().map(|tally| tally.1).sum());
    let numbers = present.filter(|tally| is_number(tally.0.as_bytes())).count();
    let fewest_rows = if names_identifiers(column) { ROWS_PER_ID } else { 2 };
    let fault = if numbers > 0 && 2 * numbers >= levels {
        format!("{example} is not a number, as most of the column's values are; correct it,")
    } else if (levels > FEW_LEVELS && fewest_rows * levels > rows)
        || (levels == rows && rows > FEW_ROWS)
    {
        format!(
            "the column has {levels} different values in {rows} rows, such as {example}, as an identifier would;"
        )
    } else {
        return Ok(());
    };
    Err(place.clone().error(format!(
        "{fault} leave it out with --ignore {option}, or pass --category {option} for a feature \
         for each value"
    )))
}

/// A note on the first two levels that differ only in letter case.
fn twins(column: &str, tallies: &[Tally]) -> Option<String> {
    let mut seen = HashMap::new();
    tallies.iter().find_map(|(level, ..)| {
        let (twin, level) = (quote(seen.insert(level.to_lowercase(), level)?), quote(level));
        Some(format!(
            "the levels {twin} and {level} of {} differ only in letter case",
            quote(column)
        ))
    })
}
