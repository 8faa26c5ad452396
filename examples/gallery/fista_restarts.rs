//! Momentum overshoots on a strongly convex problem. A restart cures that, without knowing μ.

use fenchel::functions::{Calculus, Quadratic};
use fenchel::{Method, MethodOptions, Problem, Restart, Result};

use crate::data::{dense, iterate};
use crate::drawing::{Axis, Curve, Panel};

const MINIMUM: f64 = -0.51;

pub fn run() -> Result<Vec<Panel>> {
    let quadratic = Quadratic::new(dense(&[0.5, 0.0, 0.0, 1.0], 2)?, vec![-0.1, -1.0])?;
    let problem = Problem::new([quadratic.term()])?;
    let mut curves = Vec::new();
    for rule in [
        Restart::None,
        Restart::Period(100),
        Restart::Function,
        Restart::Gradient,
        Restart::Guaranteed,
    ] {
        let options = MethodOptions { step: Some(0.01), restart: Some(rule), ..Default::default() };
        let run = iterate(&problem, Method::Fista, options, 800)?;
        let excess = run.trace[300].objective - MINIMUM;
        println!("{rule:?}: {excess:.1e} above the minimum after 300 iterations");
        curves.push(Curve::traced(format!("{rule:?}"), &run, |at| at.objective - MINIMUM));
    }
    let (across, up) = (Axis::Linear("iteration"), Axis::Log("objective − optimum"));
    Ok(vec![Panel::Curves("FISTA's restarts on a quadratic, step 0.01", across, up, curves)])
}
