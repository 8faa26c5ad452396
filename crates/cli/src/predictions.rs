//! Predictions as CSV.

use std::io::{self, Write};

use fenchel::linear::Loss;
use fenchel_io::{Column, write_csv};

/// Writes a row for each Xw + b: the expected target or, given two `classes`, the likelier of them
/// and the probability of each.
pub fn write(
    scores: &[f64],
    loss: Loss,
    classes: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let means = |sign: f64| Column::Numbers(scores.iter().map(|z| loss.mean(sign * z)).collect());
    let [negative, positive] = classes else {
        return write_csv(&[("prediction".into(), means(1.0))], out);
    };
    let labels = scores.iter().map(|&z| if z > 0.0 { positive } else { negative }.as_str());
    let columns = [
        ("prediction".into(), Column::Text(labels.collect())),
        (format!("probability_{negative}"), means(-1.0)),
        (format!("probability_{positive}"), means(1.0)),
    ];
    write_csv(&columns, out)
}
