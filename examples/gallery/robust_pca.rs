//! Splits a matrix into a part of low rank and sparse outliers: ‖L‖* + λ‖M − L‖₁.

use std::f64::consts::TAU;

use fenchel::functions::{Calculus, L1, Nuclear};
use fenchel::{Problem, Result};

use crate::data::Random;
use crate::drawing::Panel;

const N: usize = 60;

pub fn run() -> Result<Vec<Panel>> {
    let angles = || (0..N).map(|i| TAU * i as f64 / N as f64);
    let wave = |s: f64, t: f64| s.sin() * (2.0 * t).cos() + (3.0 * s).cos() * t.sin();
    let truth: Vec<f64> = angles().flat_map(|s| angles().map(move |t| wave(s, t))).collect();
    let outliers = Random::seeded().sparse(N * N, 0.1, |random| 2f64.copysign(random.normal()));
    let m: Vec<f64> = truth.iter().zip(outliers).map(|(entry, outlier)| entry + outlier).collect();

    let misfit = L1::weighted((N as f64).sqrt().recip())?.shifted(m.clone())?;
    let problem = Problem::<f64>::new([Nuclear::new(N, N)?.term(), misfit.term()])?;
    let solution = fenchel::minimize(&problem)?;
    let error =
        solution.x.iter().zip(&truth).map(|(x, truth)| (x - truth).abs()).fold(0.0, f64::max);
    println!("{}: {}", solution.method, solution.message());
    println!("the largest error in the low-rank part is {error:.0e}");

    let rest = m.iter().zip(&solution.x).map(|(entry, x)| entry - x).collect();
    let parts = [("Observed", m), ("Low rank", solution.x), ("Outliers", rest)];
    Ok(parts.map(|(title, part)| Panel::Matrix(title, part, 3.0)).into())
}
