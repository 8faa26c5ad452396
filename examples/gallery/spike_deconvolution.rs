//! Recovers blurred spikes by PPXA, which takes the proxes of the three terms in parallel.

use std::sync::Arc;

use fenchel::functions::{Calculus, L1, LeastSquares, NonNegative};
use fenchel::operators::{Boundary, Convolution, SharedOperator};
use fenchel::{Method, Problem, Result, Settings};

use crate::data::Random;
use crate::drawing::{Axis, Curve, Panel};

pub fn run() -> Result<Vec<Panel>> {
    let mut random = Random::seeded();
    let spikes = random.sparse(256, 0.05, |random| random.uniform(0.5, 2.0));
    let bell = || (-8..=8).map(|tap| (-(f64::from(tap) / 2.5).powi(2) / 2.0).exp());
    let psf: Vec<f64> = bell().map(|tap| tap / bell().sum::<f64>()).collect();
    let blur: SharedOperator<f64> =
        Arc::new(Convolution::new(&psf, &[17], &[256], Boundary::Periodic)?);
    let y = random.observe(&blur, &spikes, 0.01)?;

    let problem = Problem::new([
        LeastSquares::new(blur, &y)?.term(),
        L1::weighted(0.01)?.term(),
        NonNegative::new().term(),
    ])?;
    let settings = Settings { method: Method::Ppxa, ..Settings::default() };
    let solution = fenchel::minimize_with(&problem, &settings)?;
    println!("after {} iterations, {}", solution.iterations, solution.message());

    let truth = (0..).map(f64::from).zip(spikes).filter(|&(_, height)| height > 0.0);
    let curves = vec![
        Curve::of("recovered", &solution.x),
        Curve::new("true", truth).dotted(),
        Curve::of("observed", &y),
    ];
    Ok(vec![Panel::Curves("Spikes", Axis::Linear("sample"), Axis::Linear(""), curves)])
}
