//! Long-only portfolios from the safest to the boldest, each started from the one before.

use fenchel::array::dot;
use fenchel::functions::{Calculus, Quadratic, Simplex};
use fenchel::{Problem, Result, Settings};

use crate::data::{Random, dense};
use crate::drawing::{Axis, Curve, Panel};

const ASSETS: usize = 30;

pub fn run() -> Result<Vec<Panel>> {
    let mut random = Random::seeded();
    let mut loadings: Vec<_> = (0..ASSETS).map(|_| random.normals(3, 0.08)).collect();
    loadings.iter_mut().for_each(|asset| asset[0] += 0.1); // the market moves them all
    let mut covariance: Vec<f64> =
        loadings.iter().flat_map(|a| loadings.iter().map(|b| dot(a, b))).collect();
    let mut singles = Vec::new();
    for variance in covariance.iter_mut().step_by(ASSETS + 1) {
        *variance += random.uniform(0.1, 0.3).powi(2);
        singles.push((variance.sqrt(), 0.25 * variance.sqrt() + 0.015 * random.normal()));
    }
    let returns: Vec<f64> = singles.iter().map(|&(_, mean)| mean).collect();

    let (mut weights, mut frontier) = (vec![1.0 / ASSETS as f64; ASSETS], Vec::new());
    for k in 0..40 {
        let appetite = 0.01 * 1.215f64.powi(k);
        let slope: Vec<f64> = returns.iter().map(|mean| -appetite * mean).collect();
        let utility = Quadratic::new(dense(&covariance, ASSETS)?, slope)?;
        let problem = Problem::new([utility.term(), Simplex::default().term()])?;
        let settings = Settings { start: Some(&weights), ..Settings::default() };
        let solution = fenchel::minimize_with(&problem, &settings)?;
        weights = solution.x;
        let mean = dot(&returns, &weights);
        let risk = (2.0 * (solution.objective + appetite * mean)).sqrt();
        if k % 13 == 0 {
            let held = weights.iter().filter(|&&weight| weight > 1e-6).count();
            println!("risk {:.1}%, return {:.1}%, assets held {held}", 100.0 * risk, 100.0 * mean);
        }
        frontier.push((risk, mean));
    }
    let curves = vec![Curve::new("frontier", frontier), Curve::new("assets", singles).dotted()];
    let (across, up) = (Axis::Linear("standard deviation"), Axis::Linear("expected return"));
    Ok(vec![Panel::Curves("Risk and return", across, up, curves)])
}
