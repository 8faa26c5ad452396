//! Predictions as CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use fenchel::linear::Loss;
use fenchel_io::{Column, LinearModel, append_csv, write_csv};

/// Writes a row for each row of `scores`, which has Xw + b for each of the model's predictors:
/// the expected targets, or the best class with each class's probability or score.
pub fn write(
    scores: &[f64],
    loss: Loss,
    model: &LinearModel,
    out: &mut dyn Write,
) -> io::Result<()> {
    write_csv(&columns(scores, loss, model), out)
}

/// As [`write`], for scores that arrive in `parts`.
pub fn write_parts(
    parts: impl Iterator<Item = fenchel::Result<Vec<f64>>>,
    loss: Loss,
    model: &LinearModel,
    out: &mut dyn Write,
) -> io::Result<()> {
    write(&[], loss, model, out)?;
    parts.into_iter().try_for_each(|part| {
        append_csv(&columns(&part.map_err(io::Error::other)?, loss, model), out)
    })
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

fn columns<'a>(scores: &[f64], loss: Loss, model: &'a LinearModel) -> Vec<(String, Column<'a>)> {
    let width = model.predictors.len();
    let means = |sign: f64| {
        let mut means: Vec<_> = scores.iter().map(|z| sign * z).collect();
        means.chunks_mut(width).filter(|row| !row[0].is_nan()).for_each(|row| loss.means(row));
        means
    };
    let mut columns = Vec::new();
    if loss.is_classifier() {
        let label =
            |row: &[f64]| if row[0].is_nan() { "NA" } else { &model.classes[best_class(row)] };
        let labels = scores.chunks(width).map(label);
        columns.push(("prediction".into(), Column::Text(labels.collect())));
    }
    let names = model.predictor_names();
    columns.extend(match loss {
        Loss::Logistic => [(0, -1.0), (1, 1.0)]
            .into_iter()
            .flat_map(|(k, sign)| named("probability", &model.classes[k..=k], &means(sign)))
            .collect(),
        Loss::Multinomial { .. } => named("probability", names, &means(1.0)),
        _ if loss.is_classifier() => named("score", names, scores),
        _ => named("prediction", names, &means(1.0)),
    });
    columns
}

/// A lone score is that of the second of two classes.
fn best_class(scores: &[f64]) -> usize {
    match scores {
        [score] => usize::from(*score > 0.0),
        _ => (1..scores.len()).fold(0, |best, k| if scores[k] > scores[best] { k } else { best }),
    }
}

/// The columns of `rows`: `KIND_NAME` for each of `names` or, with none, just `KIND`.
fn named(kind: &str, names: &[String], rows: &[f64]) -> Vec<(String, Column<'static>)> {
    if names.is_empty() {
        return vec![(kind.into(), Column::Numbers(rows.to_vec()))];
    }
    let column = |k| Column::Numbers(rows.iter().skip(k).step_by(names.len()).copied().collect());
    names.iter().enumerate().map(|(k, name)| (format!("{kind}_{name}"), column(k))).collect()
}
