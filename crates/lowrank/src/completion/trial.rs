//! A setting, fitted by a few sweeps from a neighbouring one and judged on held-out entries.

use fenchel_core::{Control, Result, Watch};
use fenchel_kernels::threads;

use super::Method;
use super::factors::Factors;
use super::holdout::Fold;
use super::sample::{Sample, Setting};

/// A share of the squared error that is not worth a larger model.
const SLIGHT: f64 = 2e-4;
/// One that is no accident of the held-out entries.
pub const CLEAR: f64 = 0.01;
/// With an error or a weight this far under the data's size, there is no noise.
pub const NOISELESS: f64 = 1e-6;
/// With an error this far under it, there may be none.
const QUIET: f64 = 0.3;

/// A setting, its factors on each fold, and their mean squared error.
#[derive(Clone)]
pub struct Trial {
    pub setting: Setting,
    pub factors: Vec<Factors>,
    pub error: f64,
    /// The number of leading components that has the least error.
    pub useful: usize,
    /// Whether it has no error on more entries than it could fit by chance.
    pub is_matched: bool,
}

impl Trial {
    pub fn gains_on(&self, other: &Self) -> bool {
        self.error < (1.0 - SLIGHT) * other.error
    }

    pub fn is_clearly_worse_than(&self, other: &Self) -> bool {
        self.error > (1.0 + CLEAR) * other.error
    }
}

/// What trials are run on.
pub struct Bench<'a> {
    pub folds: Vec<(&'a Fold, Sample<'a>)>,
    pub method: Method,
    pub bounds: [f64; 2],
    /// The weight, if the caller has fixed it.
    pub alpha: Option<f64>,
    pub watch: Watch<'a>,
}

impl Bench<'_> {
    /// The trial with no components.
    pub fn baseline(&self) -> Trial {
        let sample = &self.folds[0].1;
        let alpha = self.alpha.unwrap_or(0.5 * sample.deviation * sample.noise_edge());
        let factors = self.folds.iter().map(|(_, sample)| sample.baseline()).collect();
        self.judged(Setting { rank: 0, alpha, power: 0.0, noise: Some(1.0) }, factors)
    }

    /// The number of held-out entries.
    pub fn count(&self) -> usize {
        self.folds.iter().map(|(fold, _)| fold.count()).sum()
    }

    pub fn deviation(&self) -> f64 {
        self.folds[0].1.deviation
    }

    /// Whether there are clearly more entries than a model of this rank has numbers.
    pub fn determines(&self, rank: usize) -> bool {
        self.folds[0].1.determines(rank)
    }

    /// With α = 0, too high a rank fits anything, and the convex problem can have no biases.
    pub fn may_interpolate(&self, trial: &Trial) -> bool {
        match self.method {
            Method::Als => self.determines(trial.setting.rank),
            Method::Nuclear => self.folds[0].1.bias_weights(0.0, None).is_none(),
        }
    }

    pub fn is_quiet(&self, trial: &Trial) -> bool {
        trial.error.sqrt() < QUIET * self.deviation()
    }

    pub fn is_exact(&self, trial: &Trial) -> bool {
        trial.error.sqrt() <= NOISELESS * self.deviation()
    }

    pub fn try_out(&self, from: &Trial, setting: Setting) -> Result<Trial> {
        // The error is more than the noise, by the factors' own, which grows as they explain more.
        let noise = (from.error / self.deviation().powi(2)).powf(1.3);
        let noise =
            (noise.is_finite() && self.alpha.is_none() && setting.alpha > 0.0).then_some(noise);
        let (setting, mut watch) = (Setting { noise, ..setting }, self.watch);
        let (tol, steps) = match self.method {
            Method::Nuclear => (0.0, 3),
            Method::Als if setting.alpha == 0.0 && self.is_quiet(from) => (1e-2, 300),
            Method::Als => (1e-2, 12),
        };
        watch.control =
            Control { tol, max_iter: Some(steps), trace: false, callback: None, ..watch.control };
        let fit = |((_, sample), start): (&(&Fold, Sample), &Factors)| {
            let (factors, solution) = sample.fit(setting, start, false, &watch)?;
            Ok((factors, sample.determines(setting.rank) && sample.is_matched(solution.objective)))
        };
        let fits = threads::map(self.folds.iter().zip(&from.factors), usize::MAX, fit);
        let (factors, matches): (_, Vec<bool>) = fits.into_iter().collect::<Result<_>>()?;
        let is_matched = setting.alpha == 0.0 && !matches.contains(&false);
        Ok(Trial { is_matched, ..self.judged(setting, factors) })
    }

    fn judged(&self, setting: Setting, factors: Vec<Factors>) -> Trial {
        let rank = factors.iter().map(Factors::rank).max().unwrap_or(0);
        let each: Vec<Vec<f64>> = (self.folds.iter().zip(&factors))
            .map(|((fold, _), factors)| fold.errors(factors, rank, self.bounds))
            .collect();
        let count = self.count();
        let errors: Vec<f64> = (0..=rank)
            .map(|k| each.iter().map(|sums| sums[k]).sum::<f64>() / count as f64)
            .collect();
        let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
        let enough = ((1.0 + SLIGHT) * least).max((NOISELESS * self.deviation()).powi(2));
        let useful = errors.iter().position(|&error| error <= enough).unwrap_or(rank);
        Trial { setting, factors, error: errors[rank], useful, is_matched: false }
    }
}
