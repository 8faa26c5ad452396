//! Columns of text as features: one for each level, which is 1 on the rows of that level.

mod indicators;
mod levels;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::{Data, Features};
use crate::error::{Place, Result, quote, quote_all};
use crate::number::is_missing;
use crate::ranks::Ranks;

/// A column that has a feature for each of its levels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// The column's name.
    pub column: String,
    /// The position of the first level among the features.
    pub first: usize,
    /// Its distinct values, in order. A blank one stands for the missing.
    pub levels: Vec<String>,
    /// Each level's share of the rows, by their weights.
    pub shares: Vec<f64>,
}

impl Category {
    /// The positions of its features.
    pub fn features(&self) -> Range<usize> {
        self.first..self.first.saturating_add(self.levels.len())
    }

    /// The position among the levels of each of these `values`, as a table might spell them.
    pub(crate) fn positions_of(&self, values: &[String]) -> Vec<Option<usize>> {
        let known: HashMap<_, _> = self.levels.iter().map(|l| levels::plain(l)).zip(0..).collect();
        let position = |value: &str| {
            let blank = || known.get("").filter(|_| is_missing(value.as_bytes()));
            known.get(&*levels::plain(value)).or_else(blank).copied()
        };
        values.iter().map(|value| position(value.trim())).collect()
    }

    pub(crate) fn feature_names(&self) -> impl Iterator<Item = String> {
        self.levels.iter().map(|level| match level.as_str() {
            "" => format!("{}=(missing)", self.column),
            level => format!("{}={level}", self.column),
        })
    }
}

/// A column that is read as text.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TextColumn {
    /// Its position among the columns that are features.
    pub feature: usize,
    /// `None` if it was asked for.
    pub guess: Option<Guess>,
}

/// What is needed to point at a column that was wrongly taken for a category.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Guess {
    /// Its first word, and where that is.
    pub example: String,
    pub place: Place,
    /// The column as it is typed after an option.
    pub option: String,
}

/// One rank's rows of such a column.
pub(crate) struct Coded {
    pub name: String,
    pub column: TextColumn,
    pub levels: Vec<String>,
    /// Each row's position in `levels`.
    pub codes: Vec<u32>,
}

/// Puts the levels' features among a table's numbers. All ranks call it together.
pub(crate) fn expand(
    data: &mut Data,
    mut coded: Vec<Coded>,
    path: &Path,
    ranks: Ranks,
) -> Result<()> {
    if coded.is_empty() {
        return Ok(());
    }
    let categories = levels::pool(&mut coded, data, ranks)?;
    let Features::Dense { names: numeric, values } = &data.features else {
        unreachable!("it is a table")
    };
    let (mut names, mut numeric) = (Vec::new(), numeric.iter().cloned());
    for category in &categories {
        names.extend(numeric.by_ref().take(category.first - names.len()));
        names.extend(category.feature_names());
    }
    names.extend(numeric);
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
        let reason = format!("two features would be called {}; rename a column", quote(name));
        return Err(Place::file(path).error(reason));
    }

    let guessed = coded.iter().zip(&categories).filter(|(coded, _)| coded.column.guess.is_some());
    let (guessed, counts): (Vec<_>, Vec<_>) =
        guessed.map(|(_, category)| (&category.column, category.levels.len())).unzip();
    if !guessed.is_empty() {
        data.notes.push(format!(
            "making a feature for each level of the text in {}: {} in all",
            quote_all(&guessed),
            counts.iter().sum::<usize>()
        ));
    }
    data.features = ranks.agree(indicators::features(names, values, &coded, &categories, path))?;
    data.categories = categories;
    Ok(())
}
