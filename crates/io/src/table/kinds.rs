//! Tells numbers from categories by the first rows, and both from what only resembles them.

use std::collections::HashSet;

use super::columns::{Role, Selection};
use super::header::Header;
use super::looks;
use crate::categories::{Guess, TextColumn};
use crate::error::{Place, Result, quote};
use crate::number::{is_infinite, is_missing, is_number};

/// A column that starts with so many numbers is held to that.
const CONVINCING: usize = 20;

/// The first rows of a table.
pub(crate) struct Cells<'a> {
    pub header: &'a Header,
    /// Row after row, a field for each column.
    pub fields: Vec<&'a [u8]>,
    /// Where a row is.
    pub place: &'a dyn Fn(usize) -> Place,
}

impl Cells<'_> {
    /// How many rows are worth a look in a table so wide.
    pub fn most_rows(width: usize) -> usize {
        (100_000 / width.max(1)).clamp(CONVINCING, 1000)
    }

    /// Adds to `selection` the features that are text, and notes on doubtful numbers.
    pub fn judge(&self, roles: &[Role], selection: &mut Selection) -> Result<()> {
        let stated = selection.categories.iter().map(|category| category.feature);
        let stated: HashSet<_> = stated.chain(selection.numeric.iter().copied()).collect();
        for (column, role) in roles.iter().enumerate() {
            let Role::Feature(feature) = *role else { continue };
            if stated.contains(&feature) {
                continue;
            }
            match self.first_of_text(column) {
                Some(row) => {
                    let guess = Some(self.guess(row, column)?);
                    selection.categories.push(TextColumn { feature, guess });
                }
                None => selection.notes.extend(self.doubt(column)),
            }
        }
        selection.categories.sort_by_key(|category| category.feature);
        Ok(())
    }

    fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.fields.iter().copied().skip(column).step_by(self.header.names.len())
    }

    fn values(&self, column: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.column(column).filter(|field| !is_missing(field))
    }

    /// The first row with a word, if the column has more words than numbers: in all, and distinct.
    fn first_of_text(&self, column: usize) -> Option<usize> {
        let is_word =
            |field: &&[u8]| !is_missing(field) && !is_number(field) && !is_infinite(field);
        self.values(column).take(CONVINCING).find(is_word)?;
        let (words, numbers): (Vec<_>, Vec<_>) = self.values(column).partition(is_word);
        let distinct = |fields: &[&[u8]]| fields.iter().collect::<HashSet<_>>().len();
        let is_text = words.len() > numbers.len() && distinct(&words) > distinct(&numbers);
        self.column(column).position(|field| is_word(&field)).filter(|_| is_text)
    }

    /// Takes a column of text for a category, unless it holds quantities.
    fn guess(&self, row: usize, column: usize) -> Result<Guess> {
        let place = self.header.place((self.place)(row), column);
        let option = self.header.typed(column);
        let example = quote(self.fields[row * self.header.names.len() + column]);
        let mostly = |test: fn(&str) -> bool| {
            let passing = self.values(column).filter(|field| test(&String::from_utf8_lossy(field)));
            2 * passing.count() > self.values(column).count()
        };
        let (kind, remedy) = if mostly(looks::like_date) {
            ("dates or times", "write them as numbers, such as days")
        } else if mostly(looks::like_amount) {
            ("numbers with a unit or a sign", "write them as plain numbers")
        } else {
            return Ok(Guess { place, example, option });
        };
        Err(place.error(format!(
            "the column holds {kind}, such as {example}; {remedy}, leave it out with \
             --ignore {option}, or pass --category {option} for a feature for each value"
        )))
    }

    /// A note on a column of numbers that are no quantities.
    fn doubt(&self, column: usize) -> Option<String> {
        let kind = looks::like_no_quantity(&self.header.names[column], self.values(column))?;
        let (place, option) =
            (self.header.place(self.header.line.clone(), column), self.header.typed(column));
        Some(format!(
            "{place}: these look like {kind}, but are fitted as numbers; pass --ignore {option} \
             or --category {option}, or --numeric {option} if that is meant"
        ))
    }
}

/// Gives the `categories` their role, and numbers the other features without them.
pub(crate) fn separate(roles: &mut [Role], categories: &[TextColumn]) {
    for role in roles {
        if let Role::Feature(feature) = *role {
            *role = match categories.binary_search_by_key(&feature, |category| category.feature) {
                Ok(at) => Role::Category(at),
                Err(before) => Role::Feature(feature - before),
            };
        }
    }
}
