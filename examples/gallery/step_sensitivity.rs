//! Splitting methods are slow at all but a narrow range of fixed steps. Untuned, they find it.

use fenchel::functions::{Calculus, L1, LeastSquares};
use fenchel::{Control, Method, MethodOptions, Problem, Result, Settings};

use crate::data::{Random, dense};
use crate::drawing::{Axis, Curve, Panel};

pub fn run() -> Result<Vec<Panel>> {
    let mut random = Random::seeded();
    let (entries, b) = (random.normals(60 * 120, 60f64.sqrt().recip()), random.normals(60, 1.0));
    let fit = LeastSquares::new(dense(&entries, 60)?, &b)?;
    let lasso = Problem::new([fit.term(), L1::weighted(0.3)?.term()])?;

    let mut panels = Vec::new();
    for method in [Method::DouglasRachford, Method::Admm, Method::ChambollePock] {
        let iterations = |step: Option<f64>| -> Result<f64> {
            let options = match method {
                Method::Admm => MethodOptions { rho: step, ..Default::default() },
                Method::ChambollePock => MethodOptions { primal_step: step, ..Default::default() },
                _ => MethodOptions { step, ..Default::default() },
            };
            let control = Control { max_iter: Some(5000), ..Control::default() };
            let settings = Settings { method, options, control, ..Settings::default() };
            Ok(fenchel::minimize_with(&lasso, &settings)?.iterations as f64)
        };
        let steps = (-12..=12).map(|k| 10f64.powf(f64::from(k) / 4.0));
        let fixed = steps.map(|step| Ok((step, iterations(Some(step))?)));
        let (fixed, untuned) = (fixed.collect::<Result<Vec<_>>>()?, iterations(None)?);
        let best = fixed.iter().map(|&(_, count)| count).fold(f64::INFINITY, f64::min);
        println!("{method}: {untuned} iterations untuned, {best} at the best fixed step");

        let level = Curve::new("untuned", [(1e-3, untuned), (1e3, untuned)]);
        let (across, up) = (Axis::Log(method.options()[0]), Axis::Log("iterations, at most 5000"));
        panels.push(Panel::Curves(
            method.name(),
            across,
            up,
            vec![Curve::new("fixed", fixed), level],
        ));
    }
    Ok(panels)
}
