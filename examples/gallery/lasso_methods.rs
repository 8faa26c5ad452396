//! Methods on one lasso, beside the rates 1/k and 1/k² that ISTA and FISTA are proven to have.

use fenchel::functions::{Calculus, L1, LeastSquares};
use fenchel::{BlockOrder, Control, Method, MethodOptions, Problem, Restart, Result, Settings};

use crate::data::{Random, dense, iterate};
use crate::drawing::{Axis, Curve, Panel};

pub fn run() -> Result<Vec<Panel>> {
    let mut random = Random::seeded();
    let entries = random.normals(200 * 500, 200f64.sqrt().recip());
    let (a, truth) = (dense(&entries, 200)?, random.sparse(500, 0.04, Random::normal));
    let b = random.observe(&a, &truth, 0.01)?;
    let lasso = Problem::new([LeastSquares::new(a, &b)?.term(), L1::weighted(0.005)?.term()])?;

    let control = Control { tol: 1e-12, ..Control::default() };
    let best = fenchel::minimize_with(&lasso, &Settings { control, ..Settings::default() })?;
    println!("{} ({}): {}", best.method, best.reason, best.message());

    // ‖A‖² is near (1 + √(500/200))², which is under 7.
    let fixed = MethodOptions { step: Some(1.0 / 7.0), ..MethodOptions::default() };
    let plain = MethodOptions { restart: Some(Restart::None), ..fixed.clone() };
    let shuffled = MethodOptions { order: Some(BlockOrder::Uniform), ..MethodOptions::default() };
    let mut curves = Vec::new();
    for (label, method, options) in [
        ("ista, step 1/L", Method::Ista, fixed),
        ("fista, step 1/L, no restart", Method::Fista, plain),
        ("fista, untuned", Method::Fista, MethodOptions::default()),
        ("admm, untuned", Method::Admm, MethodOptions::default()),
        ("cd, random order", Method::Cd, shuffled),
    ] {
        let run = iterate(&lasso, method, options, 2000)?;
        curves.push(Curve::traced(label, &run, |at| at.objective - best.objective));
    }
    for slope in [-1, -2] {
        let ends = [1.0, 2000.0].map(|k: f64| (k, 10.0 * k.powi(slope)));
        curves.push(Curve::new(format!("slope {slope}"), ends));
    }
    let (across, up) = (Axis::Log("iteration"), Axis::Log("objective − optimum"));
    Ok(vec![Panel::Curves("Lasso, 200×500", across, up, curves)])
}
