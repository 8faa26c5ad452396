use fenchel_core::{Control, Error, Operator, Result};
use fenchel_kernels::threads;
use fenchel_solvers::{Method, minimize};

use super::estimator::check_l1_ratio;
use super::path::work;
use super::setting::Setting;
use super::{Dataset, Loss, Objective, Options, Strength};

/// With less l1 than this no α makes all coefficients zero soon enough; the grid starts where this
/// much would, as in glmnet.
const LEAST_L1_RATIO: f64 = 1e-3;
const MOST_ALPHAS: usize = 1_000_000;

/// `count` per-sample strengths, falling geometrically from the least that makes every penalized
/// coefficient zero down to `eps` times that. If any strength would, they start at one.
pub fn alpha_grid(
    loss: Loss,
    l1_ratio: f64,
    count: usize,
    eps: f64,
    data: &Dataset,
    options: &Options,
) -> Result<Vec<f64>> {
    check_l1_ratio(l1_ratio)?;
    if !(1..=MOST_ALPHAS).contains(&count) {
        return Err(Error::invalid(
            "alphas",
            format!("must number from 1 to {MOST_ALPHAS}, not {count}"),
        ));
    }
    if !(eps > 0.0 && eps <= 1.0) {
        return Err(Error::invalid("eps", format!("must be above 0 and at most 1, not {eps}")));
    }
    let watch = options.control.start()?;
    let top = threads::install(options.control.threads, work(data, 1), || {
        let setting = Setting::new(loss, &data.prepared(&[], &watch)?, options)?;
        let gradient = entry_gradient(&setting, loss, options)?;
        let threshold = |(j, gradient): (usize, &f64)| {
            let pull = if options.positive { -gradient } else { gradient.abs() };
            let weight = options.penalty_weights.map_or(1.0, |weights| weights[j]);
            if weight > 0.0 {
                pull / (weight * setting.units.as_ref().map_or(1.0, |units| units[j]))
            } else {
                0.0
            }
        };
        Ok::<_, Error>(gradient.iter().enumerate().map(threshold).fold(0.0, f64::max))
    })?;
    let top = if top > 0.0 { top / l1_ratio.max(LEAST_L1_RATIO) } else { 1.0 };
    Ok((0..count).map(|k| top * eps.powf(k as f64 / (count - 1).max(1) as f64)).collect())
}

/// The gradient at the best model that uses only the unpenalized features.
fn entry_gradient(setting: &Setting, loss: Loss, options: &Options) -> Result<Vec<f64>> {
    let objective = [Objective { loss, strength: Strength::PerSample(1.0), l1_ratio: 1.0 }];
    // Building the problem checks the weights.
    setting.problems(&objective, options.penalty_weights)?;
    let Some(weights) = options.penalty_weights.filter(|weights| weights.contains(&0.0)) else {
        return Ok(setting.null_gradient.clone());
    };
    let only_free: Vec<f64> =
        weights.iter().map(|&weight| if weight > 0.0 { f64::INFINITY } else { 0.0 }).collect();
    let control = Control { tol: 1e-14, max_iter: None, callback: None, ..options.control };
    let solution =
        minimize(&setting.problems(&objective, Some(&only_free))?[0], Method::Cd, control)?;
    let (mut z, mut gradient) = (vec![0.0; setting.design.shape().0], vec![0.0; weights.len()]);
    setting.design.apply(&solution.x, &mut z)?;
    setting.design.columns().correlate(&setting.slopes(&z)?, &mut gradient);
    Ok(gradient)
}
