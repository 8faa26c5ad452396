//! The model of a mean and biases alone, whose weights the data themselves suggest.
//!
//! If biases have the variance τ² and what they leave has σ², their weight is σ²/τ². Both are
//! estimated along with them, by MacKay's (1992) fixed point.

use fenchel_kernels::vector::{dot, sum};

use super::entries::Entries;

const ROUNDS: usize = 6;
const WEIGHTS: (f64, f64) = (1e-3, 1e4);

pub struct Biases {
    pub mean: f64,
    pub of_lines: [Vec<f64>; 2],
    pub weights: [f64; 2],
    /// The estimate of σ.
    pub deviation: f64,
}

impl Biases {
    pub fn fit(entries: &Entries) -> Self {
        let count = entries[0].values.len() as f64;
        let mut fit = Self {
            mean: sum(&entries[0].values) / count,
            of_lines: [0, 1].map(|side| vec![0.0; entries[side].count()]),
            weights: [2.0; 2],
            deviation: 0.0,
        };
        for _ in 0..ROUNDS {
            let [(_, by_rows), (errors, by_columns)] = [0, 1].map(|side| fit.solve(side, entries));
            let variance = errors.max(0.0) / (count - by_rows - by_columns).max(1.0);
            fit.deviation = variance.sqrt();
            for (side, freedom) in [by_rows, by_columns].into_iter().enumerate() {
                let squares = dot(&fit.of_lines[side], &fit.of_lines[side]).max(f64::MIN_POSITIVE);
                fit.weights[side] = (variance * freedom / squares).clamp(WEIGHTS.0, WEIGHTS.1);
            }
        }
        fit
    }

    /// Solves for one side. Returns the squared errors, and the degrees of freedom that it takes.
    fn solve(&mut self, side: usize, entries: &Entries) -> (f64, f64) {
        let (lines, mut own) = (&entries[side], std::mem::take(&mut self.of_lines[side]));
        let parts = lines.map_runs((&mut own, &|line| line), 2, &|run, own| {
            let (mut errors, mut freedom) = (0.0, 0.0);
            for (span, bias) in run.map(|line| lines.span(line)).zip(own) {
                let (count, mut total) = (span.len() as f64, 0.0);
                let mut squares = 0.0;
                for (&place, value) in lines.places[span.clone()].iter().zip(&lines.values[span]) {
                    let residual = value - self.mean - self.of_lines[1 - side][place as usize];
                    (total, squares) = (total + residual, squares + residual * residual);
                }
                *bias = total / (count + self.weights[side]);
                errors += squares - *bias * (2.0 * total - count * *bias);
                freedom += count / (count + self.weights[side]);
            }
            (errors, freedom)
        });
        let level = sum(&own) / own.len() as f64;
        own.iter_mut().for_each(|bias| *bias -= level);
        (self.mean, self.of_lines[side]) = (self.mean + level, own);
        parts.iter().fold((0.0, 0.0), |all, part| (all.0 + part.0, all.1 + part.1))
    }
}
