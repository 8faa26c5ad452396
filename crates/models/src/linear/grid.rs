//! Grids of per-sample strengths, in the units of the data.

use fenchel_core::{Error, Result, Watch};
use fenchel_distributed::Team;

use super::dataset::Prepared;
use super::job::{Job, together};
use super::setting::Setting;
use super::{Dataset, Loss, Method, Objective, Options, Penalty, Strength};

const MOST_ALPHAS: usize = 1_000_000;
const DEFAULT_ALPHAS: usize = 100;

/// `count` strengths, falling geometrically from the least that makes every penalized coefficient
/// zero (or from one, if any would) down to `eps` times that.
///
/// No strength does so for a ridge. The grid then runs from one that shrinks every
/// coefficient at least tenfold, to `eps` times the geometric mean of the columns' variances.
pub fn alpha_grid<'a>(
    loss: Loss,
    penalty: impl Into<Penalty<'a>>,
    count: usize,
    eps: f64,
    data: &Dataset,
    options: &Options,
) -> Result<Vec<f64>> {
    let check = || {
        if !(1..=MOST_ALPHAS).contains(&count) {
            return Err(Error::invalid(
                "alphas",
                format!("must number from 1 to {MOST_ALPHAS}, not {count}"),
            ));
        }
        if !(eps > 0.0 && eps <= 1.0) {
            return Err(Error::invalid("eps", format!("must be above 0 and at most 1, not {eps}")));
        }
        Ok(())
    };
    let Scales { l1, strong_l2, typical_l2, .. } =
        Scales::measure((loss, penalty.into()), data, options, &check)?;
    Ok(if l1.is_finite() {
        geometric(l1, eps * l1, count)
    } else {
        geometric(strong_l2, eps * typical_l2, count)
    })
}

/// A hundred strengths that need no thought: from where either part of the penalty is strong to
/// where both are down to 10⁻³ of their scale, or 10⁻² if columns outnumber rows.
pub fn default_grid<'a>(
    loss: Loss,
    penalty: impl Into<Penalty<'a>>,
    data: &Dataset,
    options: &Options,
) -> Result<Vec<f64>> {
    let Scales { l1, strong_l2, typical_l2, is_wide } =
        Scales::measure((loss, penalty.into()), data, options, &|| Ok(()))?;
    let depth = if is_wide { 1e-2 } else { 1e-3 };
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
    /// Whether columns outnumber rows.
    is_wide: bool,
}

impl Scales {
    /// `check` refuses the caller's other arguments.
    fn measure(
        (loss, penalty): (Loss, Penalty),
        data: &Dataset,
        options: &Options,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let objective = [Objective { loss, penalty, strength: Strength::PerSample(1.0) }];
        let options = &Options { method: Method::Auto, checkpoint: None, ..*options };
        let of_all = |data: &Prepared, job: &Job| {
            let apart = data.apart(&objective[0]);
            let of_target = |k: usize| {
                data.with_target((k, apart), |data| {
                    Self::of(
                        &objective[0],
                        &Setting::new(&objective[0], data, options, job.peers)?,
                        &job.watch,
                    )
                })
            };
            let first = of_target(0)?;
            (1..apart).try_fold(first, |scales, k| {
                Ok(Self { l1: scales.l1.max(of_target(k)?.l1), ..scales })
            })
        };
        let call = |team: Option<&Team>| {
            check()
                .and(penalty.check())
                .and_then(|()| Job::run(team, (&objective, data, options), 0, of_all))
        };
        together(options, call).map(|(scales, _)| scales)
    }

    fn of(objective: &Objective, setting: &Setting, watch: &Watch) -> Result<Self> {
        let (penalty, layout) = (setting.penalty(objective)?, &setting.layout);
        let curvature = |(j, &norm): (usize, &f64)| {
            setting.curvature * (norm / layout.unit_of(j)).powi(2) / layout.weight_of(j)
        };
        let diagonal = setting
            .design
            .norms()
            .iter()
            .enumerate()
            .map(curvature)
            .filter(|entry| entry.is_normal());
        let (trace, logarithm, count) = diagonal
            .fold((0.0, 0.0, 0.0), |(trace, logarithm, count), entry| {
                (trace + entry, logarithm + entry.ln(), count + 1.0)
            });
        let or_one = |scale: f64| if scale > 0.0 { scale } else { 1.0 };
        let mut share = objective.penalty.ridge_share();
        let threshold = if share < 1.0 {
            setting.family(&penalty).threshold(setting.null(), watch)?
        } else {
            f64::INFINITY
        };
        // A function of the catalogue that holds nothing at zero is taken to act as a ridge does.
        if matches!(objective.penalty, Penalty::Catalogue(_)) && !threshold.is_normal() {
            share = 1.0;
        }
        // The trace bounds the largest eigenvalue of the Hessian.
        let (strong, typical) = (10.0 * or_one(trace), or_one(f64::exp(logarithm / count)));
        let l1 = if threshold > 0.0 && share < 1.0 { threshold } else { (1.0 - share).recip() };
        let is_wide = layout.features().len() > setting.peers.extent(setting.design.matrix()).rows;
        Ok(Self { l1, strong_l2: strong / share, typical_l2: typical / share, is_wide })
    }
}
