//! Grids of per-sample strengths, in the units of the data.

use fenchel_core::{Control, Error, Operator, Result};
use fenchel_kernels::threads;
use fenchel_solvers::{Method, Settings, minimize_with};

use super::estimator::check_l1_ratio;
use super::path::work;
use super::setting::Setting;
use super::{Dataset, Loss, Objective, Options, Strength};

const MOST_ALPHAS: usize = 1_000_000;
const DEFAULT_ALPHAS: usize = 100;

/// `count` strengths, falling geometrically from the least that makes every penalized coefficient
/// zero (or from one, if any would) down to `eps` times that.
///
/// No strength does so for `l1_ratio` = 0. The grid then runs from one that shrinks every
/// coefficient at least tenfold, to `eps` times the columns' mean variance.
pub fn alpha_grid(
    loss: Loss,
    l1_ratio: f64,
    count: usize,
    eps: f64,
    data: &Dataset,
    options: &Options,
) -> Result<Vec<f64>> {
    if !(1..=MOST_ALPHAS).contains(&count) {
        return Err(Error::invalid(
            "alphas",
            format!("must number from 1 to {MOST_ALPHAS}, not {count}"),
        ));
    }
    if !(eps > 0.0 && eps <= 1.0) {
        return Err(Error::invalid("eps", format!("must be above 0 and at most 1, not {eps}")));
    }
    let Scales { l1, strong_l2, typical_l2 } = Scales::measure(loss, l1_ratio, data, options)?;
    Ok(if l1_ratio > 0.0 {
        geometric(l1, eps * l1, count)
    } else {
        geometric(strong_l2, eps * typical_l2, count)
    })
}

/// A hundred strengths that need no thought: from where either part of the penalty is strong to
/// where both are down to 10⁻³ of their scale, or 10⁻² if columns outnumber rows.
pub fn default_grid(
    loss: Loss,
    l1_ratio: f64,
    data: &Dataset,
    options: &Options,
) -> Result<Vec<f64>> {
    let Scales { l1, strong_l2, typical_l2 } = Scales::measure(loss, l1_ratio, data, options)?;
    let depth = if data.x.columns() > data.x.rows() { 1e-2 } else { 1e-3 };
    Ok(geometric(l1.min(strong_l2), depth * l1.min(typical_l2), DEFAULT_ALPHAS))
}

fn geometric(first: f64, last: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| first * (last / first).powf(k as f64 / (count - 1).max(1) as f64)).collect()
}

/// The strengths at which each part of the penalty matters; infinite for a part that is absent.
/// That of l1 goes with the targets' units, and those of l2 do not.
struct Scales {
    l1: f64,
    strong_l2: f64,
    typical_l2: f64,
}

impl Scales {
    fn measure(loss: Loss, l1_ratio: f64, data: &Dataset, options: &Options) -> Result<Self> {
        check_l1_ratio(l1_ratio)?;
        let watch = options.control.start()?;
        threads::install(options.control.threads, work(data, 1), || {
            let setting = Setting::new(loss, &data.prepared(&[], &watch)?, options)?;
            let (mut threshold, mut trace, mut count) = (0.0_f64, 0.0, 0.0);
            for (j, gradient) in entry_gradient(&setting, loss, options)?.into_iter().enumerate() {
                let weight = options.penalty_weights.map_or(1.0, |weights| weights[j]);
                let (unit, norm) = (
                    setting.units.as_ref().map_or(1.0, |units| units[j]),
                    setting.design.norms()[j],
                );
                if weight > 0.0 && weight.is_finite() && norm > 0.0 {
                    let pull = if options.positive { -gradient } else { gradient.abs() };
                    threshold = threshold.max(pull / (weight * unit));
                    (trace, count) = (trace + (norm / unit).powi(2) / weight, count + 1.0);
                }
            }
            let or_one = |scale: f64| if scale > 0.0 { scale } else { 1.0 };
            // The trace bounds the largest eigenvalue of the Hessian.
            let (strong, typical) = (10.0 * or_one(trace), or_one(trace / count));
            Ok(Self {
                l1: or_one(threshold) / l1_ratio,
                strong_l2: strong / (1.0 - l1_ratio),
                typical_l2: typical / (1.0 - l1_ratio),
            })
        })
    }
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
    let solution = minimize_with(
        &setting.problems(&objective, Some(&only_free))?[0],
        &Settings { method: Method::Cd, control, ..Settings::default() },
    )?;
    let (mut z, mut gradient) = (vec![0.0; setting.design.shape().0], vec![0.0; weights.len()]);
    setting.design.apply(&solution.x, &mut z)?;
    setting.design.columns().correlate(&setting.slopes(&z)?, &mut gradient);
    Ok(gradient)
}
