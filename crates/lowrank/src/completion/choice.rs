//! Settles whatever the caller has left open.

use fenchel_core::{Result, Watch};
use fenchel_kernels::array;

use super::factors::Factors;
use super::holdout::Fold;
use super::sample::{Sample, Setting};
use super::trial::Bench;
use super::{HeldOut, Method, Observed, Options, selection};

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
/// The share of a time limit that the search may take. The rest is for the last solve.
const SEARCH_TIME: f64 = 0.7;

pub struct Choice {
    pub setting: Setting,
    pub start: Factors,
    /// What predictions are kept within.
    pub bounds: [f64; 2],
    pub held_out: Option<HeldOut>,
    /// Whether the time limit ended the search.
    pub is_cut_short: bool,
}

impl Choice {
    pub fn make(
        observed: &Observed,
        options: &Options,
        sample: &Sample,
        most_rank: usize,
        watch: &Watch,
    ) -> Result<Self> {
        let Options { method, rank, .. } = *options;
        let (alpha, has_biases) =
            (options.alpha.map(|alpha| alpha / observed.unit), options.has_biases());
        let may_clip = method == Method::Als && has_biases && alpha != Some(0.0);
        let bounds = if may_clip { scale_ends(&observed.entries[0].values) } else { UNBOUNDED };
        let is_given = alpha.is_some() && (rank.is_some() || method == Method::Nuclear);
        let folds =
            if is_given { Vec::new() } else { Fold::all(&observed.entries, watch.control.seed) };
        if folds.is_empty() {
            let rank = rank.map_or(most_rank, |rank| rank.min(most_rank));
            let setting =
                Setting { rank, alpha: alpha.unwrap_or(sample.deviation), power: 0.0, noise: None };
            return Ok(Self {
                setting,
                start: sample.baseline(),
                bounds,
                held_out: None,
                is_cut_short: false,
            });
        }

        let folds =
            folds.iter().map(|fold| (fold, Sample::new(&fold.training, method, has_biases)));
        let mut watch = *watch;
        watch.control.time_limit = watch.control.time_limit.map(|limit| limit.mul_f64(SEARCH_TIME));
        let bench = Bench { folds: folds.collect(), method, bounds, alpha, watch };
        let baseline = bench.baseline();
        let mut best = selection::best(&bench, &baseline, rank, most_rank)?;
        Ok(Self {
            setting: best.setting,
            start: best.factors.swap_remove(0),
            bounds: if best.setting.alpha > 0.0 { bounds } else { UNBOUNDED },
            held_out: Some(HeldOut {
                count: bench.count(),
                error: observed.unit * best.error.sqrt(),
                baseline_error: observed.unit * baseline.error.sqrt(),
            }),
            is_cut_short: watch.is_out_of_time(),
        })
    }
}

/// The least and the greatest value, each if so many entries have it that it must end a scale.
fn scale_ends(values: &[f64]) -> [f64; 2] {
    let ((low, high), fewest) = (array::extremes(values), (0.005 * values.len() as f64).max(20.0));
    let is_common = |end: f64| array::sum([values], |[value]| f64::from(value == end)) >= fewest;
    [(low, UNBOUNDED[0]), (high, UNBOUNDED[1])]
        .map(|(end, none)| if is_common(end) { end } else { none })
}
