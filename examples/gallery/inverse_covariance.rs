//! Finds which variables depend on each other directly: tr SX − log det X + λ‖X‖₁.

use fenchel::functions::{Calculus, L1, Linear, LogDet};
use fenchel::{Problem, Result};

use crate::data::Random;
use crate::drawing::Panel;

const N: usize = 30;
const SAMPLES: usize = 2000;

pub fn run() -> Result<Vec<Panel>> {
    // Each variable leans on the one before it alone, so the inverse covariance is tridiagonal.
    let (mut random, mut covariance) = (Random::seeded(), vec![0.0; N * N]);
    for _ in 0..SAMPLES {
        let mut x = random.normals(N, 0.8);
        (1..N).for_each(|i| x[i] += 0.5 * x[i - 1]);
        for (at, entry) in covariance.iter_mut().enumerate() {
            *entry += x[at / N] * x[at % N] / SAMPLES as f64;
        }
    }

    let offsets = || (0..N * N).map(|at| (at / N).abs_diff(at % N));
    let weights: Vec<f64> = offsets().map(|offset| if offset == 0 { 0.0 } else { 0.18 }).collect();
    let solution = fenchel::minimize(&Problem::new([
        LogDet::new(N)?.term(),
        Linear::new(covariance.clone())?.term(),
        L1::weighted(weights)?.term(),
    ])?)?;
    let links = |is_counted: fn(usize) -> bool| {
        let entries = offsets().zip(&solution.x);
        entries.filter(|&(offset, x): &(_, &f64)| is_counted(offset) && x.abs() > 1e-3).count() / 2
    };
    println!("{}: {}", solution.method, solution.message());
    println!("{} of {} links, {} false", links(|at| at == 1), N - 1, links(|at| at > 1));

    Ok(vec![
        Panel::Matrix("Sample covariance", covariance, 0.5),
        Panel::Matrix("Estimate of its inverse", solution.x, 0.5),
    ])
}
