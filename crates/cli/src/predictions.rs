//! Predictions as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use fenchel::linear::SavedModel;
use fenchel_io::{Column, append_csv, write_csv};

/// Writes a row for each row of `scores`, which has Xw + b for each of the model's predictors:
/// the expected targets, or the best class with each class's probability or score.
pub fn write(scores: &[f64], model: &SavedModel, out: &mut dyn Write) -> io::Result<()> {
    write_csv(&columns(scores, model), out)
}

/// As [`write`], for scores that arrive in `parts`.
pub fn write_parts(
    parts: impl Iterator<Item = fenchel::Result<Vec<f64>>>,
    model: &SavedModel,
    out: &mut dyn Write,
) -> io::Result<()> {
    write(&[], model, out)?;
    parts
        .into_iter()
        .try_for_each(|part| append_csv(&columns(&part.map_err(io::Error::other)?, model), out))
}

/// Rows of so many `scores`, with one of NaN in the place of each that was `dropped`.
pub fn with_gaps<'a>(scores: &'a [f64], width: usize, dropped: &[usize]) -> Cow<'a, [f64]> {
    if dropped.is_empty() {
        return scores.into();
    }
    let (mut all, mut rest) = (Vec::new(), scores);
    for &row in dropped {
        let (above, below) = rest.split_at(row * width - all.len());
        all.extend(above.iter().copied().chain(std::iter::repeat_n(f64::NAN, width)));
        rest = below;
    }
    all.extend(rest);
    all.into()
}

fn columns<'a>(scores: &[f64], model: &'a SavedModel) -> Vec<(String, Column<'a>)> {
    let contents = model.contents();
    let Some(classes) = model.classes(scores) else {
        return named("prediction", contents.predictor_names(), &model.expected(scores));
    };
    let rows = scores.chunks(contents.predictors.len());
    let labels = rows.zip(classes).map(|(row, class)| if row[0].is_nan() { "NA" } else { class });
    let mut columns = vec![("prediction".into(), Column::Text(labels.collect()))];
    columns.extend(match model.probabilities(scores) {
        Some(table) => named("probability", &contents.classes, &table),
        None => named("score", contents.predictor_names(), scores),
    });
    columns
}

/// The columns of `rows`: `KIND_NAME` for each of `names` or, with none, just `KIND`.
fn named(kind: &str, names: &[String], rows: &[f64]) -> Vec<(String, Column<'static>)> {
    if names.is_empty() {
        return vec![(kind.into(), Column::Numbers(rows.to_vec()))];
    }
    let column = |k| Column::Numbers(rows.iter().skip(k).step_by(names.len()).copied().collect());
    names.iter().enumerate().map(|(k, name)| (format!("{kind}_{name}"), column(k))).collect()
}
