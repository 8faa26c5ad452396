//! Chooses the rank and the weight by the error on held-out entries. Each trial starts from a
//! neighbouring one, and takes a few sweeps.

use fenchel_core::{Control, Result, Watch};
use fenchel_kernels::threads;

use super::Method;
use super::factors::Factors;
use super::holdout::Fold;
use super::sample::{Sample, Setting};

/// The ranks that are tried in turn. With the biases, they fill whole SIMD registers.
const RANKS: [usize; 6] = [2, 6, 14, 30, 62, 126];
/// The ratio of neighbouring weights.
const STRIDE: f64 = 1.6;
/// A share of the squared error that is not worth a larger model.
const SLIGHT: f64 = 2e-4;
/// One that is no accident of the held-out entries.
const CLEAR: f64 = 0.01;
/// The held-out entries that it takes to trust a smaller gain.
const TELLING: usize = 5000;
/// With an error or a weight this far under the data's size, there is no noise.
const NOISELESS: f64 = 1e-6;

/// A setting, its factors on each fold, and their mean squared error.
#[derive(Clone)]
pub struct Trial {
    pub setting: Setting,
    pub factors: Vec<Factors>,
    pub error: f64,
    /// The number of leading components that has the least error.
    useful: usize,
    /// Whether it has no error on more entries than it could fit by chance.
    is_matched: bool,
}

pub struct Search<'a> {
    pub folds: Vec<(&'a Fold, Sample<'a>)>,
    pub method: Method,
    pub bounds: [f64; 2],
    /// What the caller has fixed.
    pub rank: Option<usize>,
    pub alpha: Option<f64>,
    pub most_rank: usize,
    pub watch: Watch<'a>,
}

impl Search<'_> {
    /// The trial with no components.
    pub fn baseline(&self) -> Trial {
        let sample = &self.folds[0].1;
        let alpha = self.alpha.unwrap_or(0.5 * sample.deviation * sample.noise_edge());
        let factors = self.folds.iter().map(|(_, sample)| sample.baseline()).collect();
        self.judged(Setting { rank: 0, alpha, power: 0.0, noise: Some(1.0) }, factors)
    }

    pub fn best(&self, baseline: &Trial) -> Result<Trial> {
        let mut best = match (self.rank, self.method) {
            (Some(0), _) => return Ok(baseline.clone()),
            (Some(rank), Method::Als) => {
                // Without noise, components that are not needed only spoil the others.
                let whole = self.at_rank(baseline, rank.min(self.most_rank))?;
                let cut = self.cut(&whole, 0)?;
                if cut.error < 0.5 * whole.error { cut } else { whole }
            }
            (Some(rank), _) => self.at_rank(baseline, rank.min(self.most_rank))?,
            (None, Method::Nuclear) => self.at_rank(baseline, self.most_rank)?,
            (None, Method::Als) => self.over_ranks(baseline)?,
        };
        let is_settled = best.setting.alpha == 0.0 || best.setting.rank == 0;
        if self.method == Method::Nuclear || self.alpha.is_some() || is_settled {
            return Ok(best);
        }
        // Rows with few entries leave an error on held-out ones even where there is no noise.
        if self.is_quiet(&best) {
            let exact = self.try_out(&best, Setting { alpha: 0.0, ..best.setting })?;
            if exact.is_matched && exact.error < 2.0 * best.error {
                return Ok(exact);
            }
        }
        for power in [0.5, 1.0] {
            let first = self.try_out(&best, Setting { power, ..best.setting })?;
            if first.error > (1.0 + CLEAR) * best.error {
                break;
            }
            let trial = self.over_weights(first)?;
            if trial.error >= (1.0 - SLIGHT) * best.error {
                break;
            }
            best = trial;
        }
        Ok(best)
    }

    /// Doubles the rank while that helps, and cuts off components that do harm.
    fn over_ranks(&self, baseline: &Trial) -> Result<Trial> {
        let (mut best, mut latest) = (baseline.clone(), baseline.clone());
        for rank in RANKS.map(|rank| rank.min(self.most_rank)) {
            let is_spoiled =
                |latest: &Trial, best: &Trial| latest.error > (1.0 + CLEAR) * best.error;
            latest =
                self.at_rank(if is_spoiled(&latest, &best) { &best } else { &latest }, rank)?;
            let cut = self.cut(&latest, best.setting.rank)?;
            let has_gained = cut.error < (1.0 - SLIGHT) * best.error;
            best = if has_gained { cut } else { best };
            // Many faint components can add up where a few gain nothing.
            let is_past = match is_spoiled(&latest, &best) {
                true if best.setting.rank > 0 => 4 * rank > 5 * best.setting.rank,
                true => rank >= RANKS[3] || !self.folds[0].1.determines(rank),
                false => !has_gained && rank >= RANKS[3],
            };
            if is_past || self.is_exact(&best) || rank == self.most_rank || self.watch.should_stop()
            {
                break;
            }
        }
        // Few entries cannot tell a faint gain from chance, and none tell which components make it.
        Ok(match best.error > (1.0 - CLEAR) * baseline.error {
            true if self.count() < TELLING => baseline.clone(),
            true if latest.error < baseline.error => latest,
            _ => best,
        })
    }

    /// The number of held-out entries.
    pub fn count(&self) -> usize {
        self.folds.iter().map(|(fold, _)| fold.count()).sum()
    }

    /// Drops harmful components while that helps, unless it comes down to a rank that is `tried`.
    fn cut(&self, whole: &Trial, tried: usize) -> Result<Trial> {
        let mut cut = whole.clone();
        while (1..cut.setting.rank).contains(&cut.useful) && cut.useful != tried {
            let smaller = self.at_rank(&cut, cut.useful)?;
            if smaller.error > cut.error && !self.is_exact(&smaller) {
                break;
            }
            cut = smaller;
        }
        Ok(cut)
    }

    fn at_rank(&self, from: &Trial, rank: usize) -> Result<Trial> {
        let first = self.try_out(from, Setting { rank, ..from.setting })?;
        if self.alpha.is_some() { Ok(first) } else { self.over_weights(first) }
    }

    /// Walks downhill in log α until the error rises, and then tries the vertex of a parabola.
    fn over_weights(&self, first: Trial) -> Result<Trial> {
        let at = |from: &Trial, alpha| self.try_out(from, Setting { alpha, ..from.setting });
        // The weights just below and just above the best one, with their errors.
        let (mut best, mut sides) = (first, [None; 2]);
        while best.setting.alpha > 0.0 && !self.watch.should_stop() {
            let Some(side) = sides.iter().position(Option::is_none) else { break };
            // While the error is only the penalty's own doing, it falls as fast as α.
            let is_steep =
                sides[1].is_some_and(|(_, above)| above > 0.8 * STRIDE.powi(2) * best.error);
            let strides = if side == 1 {
                1
            } else if is_steep {
                -3
            } else {
                -1
            };
            let alpha = STRIDE.powi(strides) * best.setting.alpha;
            let is_least = alpha < NOISELESS * self.deviation();
            let trial =
                at(&best, if is_least && self.may_interpolate(&best) { 0.0 } else { alpha })?;
            let goes_on = match trial.factors.iter().all(|factors| factors.rank() == 0) {
                true => side == 0,
                false => trial.error < best.error || (side == 0 && self.is_exact(&trial)),
            };
            if goes_on && (!is_least || self.may_interpolate(&best)) {
                sides[1 - side] = Some((best.setting.alpha, best.error));
                best = trial;
            } else {
                sides[side] = Some((alpha, trial.error));
            }
        }
        let [Some(below), Some(above)] = sides else { return Ok(best) };
        let [(a, p), (b, q)] = [below, above].map(|(alpha, error): (f64, f64)| {
            ((alpha / best.setting.alpha).ln(), error - best.error)
        });
        let vertex = 0.5 * (p * b * b - q * a * a) / (p * b - q * a);
        let vertex = Some(vertex).filter(|vertex| vertex.abs() > 0.08 && (a..b).contains(vertex));
        // Faint components leave a narrow valley beside a plain, which draws the vertex away.
        let halfway = (best.error > 0.9 * self.deviation().powi(2)).then_some(0.5 * a);
        let middle = best.setting.alpha;
        for offset in [vertex, halfway].into_iter().flatten() {
            let trial = at(&best, middle * offset.exp())?;
            best = if trial.error < best.error { trial } else { best };
        }
        Ok(best)
    }

    fn deviation(&self) -> f64 {
        self.folds[0].1.deviation
    }

    /// With α = 0, too high a rank fits anything, and the convex problem can have no biases.
    fn may_interpolate(&self, trial: &Trial) -> bool {
        match self.method {
            Method::Als => self.folds[0].1.determines(trial.setting.rank),
            Method::Nuclear => self.folds[0].1.bias_weights(0.0, None).is_none(),
        }
    }

    fn is_quiet(&self, trial: &Trial) -> bool {
        trial.error.sqrt() < 0.3 * self.deviation()
    }

    fn is_exact(&self, trial: &Trial) -> bool {
        trial.error.sqrt() <= NOISELESS * self.deviation()
    }

    fn try_out(&self, from: &Trial, setting: Setting) -> Result<Trial> {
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
