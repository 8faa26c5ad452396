//! The coefficients as a table that people read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use fenchel_io::{LinearModel, Schema, printable};
use unicode_width::UnicodeWidthStr;

use crate::numbers::rounded;

const MOST_ROWS: usize = 50;
const MOST_COLUMNS: usize = 10;

/// Each feature with its coefficient in every predictor. One that has only zeros is left out,
/// unless `zeros` is set and the features have names.
pub fn by_feature(model: &LinearModel, zeros: bool) -> BTreeMap<usize, Vec<f64>> {
    let blank = || vec![0.0; model.predictors.len()];
    let mut rows = match &model.features {
        Schema::Named { names } if zeros => (0..names.len()).map(|at| (at, blank())).collect(),
        _ => BTreeMap::new(),
    };
    for (column, predictor) in model.predictors.iter().enumerate() {
        let stored = &predictor.coefficients;
        for (&feature, &value) in stored.indices.iter().zip(&stored.values) {
            rows.entry(feature).or_insert_with(blank)[column] = value;
        }
    }
    rows
}

pub fn write(model: &LinearModel, out: &mut dyn Write) -> io::Result<()> {
    let mut listed: Vec<_> =
        by_feature(model, model.features.count() <= MOST_ROWS).into_iter().collect();
    let unlisted = listed.len().saturating_sub(MOST_ROWS);
    if unlisted > 0 {
        let size = |values: &[f64]| values.iter().fold(0.0, |size, value| value.abs().max(size));
        listed.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
        listed.truncate(MOST_ROWS);
    }
    let names = listed.iter().map(|&(feature, _)| model.features.name(feature));
    let mut columns =
        vec![["feature".into(), "(intercept)".into()].into_iter().chain(names).collect()];
    for (column, predictor) in model.predictors.iter().enumerate().take(MOST_COLUMNS) {
        let title = model.predictor_names().get(column).map_or("coefficient", String::as_str);
        let values = listed.iter().map(|(_, values)| values[column]);
        columns.push(aligned(title, [predictor.intercept].into_iter().chain(values)));
    }
    write_columns(&columns, out)?;
    if unlisted > 0 {
        writeln!(out, "and {unlisted} smaller, which --json lists")?;
    }
    match model.predictors.len().saturating_sub(MOST_COLUMNS) {
        0 => Ok(()),
        more => writeln!(out, "and {more} more columns, which --json lists"),
    }
}

/// A title, and numbers whose decimal points line up.
fn aligned(title: &str, values: impl Iterator<Item = f64>) -> Vec<String> {
    let numbers: Vec<_> = values.map(|value| rounded(value, 6)).collect();
    let whole = |number: &String| number.find(['.', 'e']).unwrap_or(number.len());
    let width = numbers.iter().map(whole).max().unwrap_or(0);
    let padded = numbers.iter().map(|number| " ".repeat(width - whole(number)) + number);
    [title.to_owned()].into_iter().chain(padded).collect()
}

fn write_columns(columns: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    let mut lines = vec![String::new(); columns[0].len()];
    for column in columns {
        let cells: Vec<_> = column.iter().map(|cell| printable(cell)).collect();
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0) + 2;
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("{cell}{}", " ".repeat(width - cell.width()));
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}
