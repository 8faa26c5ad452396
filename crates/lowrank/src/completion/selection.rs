//! Chooses the rank by the error on held-out entries.

use fenchel_core::Result;

use super::Method;
use super::trial::{Bench, CLEAR, Trial};
use super::weight::{at_rank, over_shapes};

/// The ranks that are tried in turn. With the biases, they fill whole SIMD registers.
const RANKS: [usize; 6] = [2, 6, 14, 30, 62, 126];
/// Up to this rank, many faint components may add up where a few gain nothing.
const HOPEFUL: usize = 30;
/// The held-out entries that it takes to trust a gain that is not clear.
const TELLING: usize = 5000;

/// The best trial of the caller's `rank`, or else of any up to `most`.
pub fn best(bench: &Bench, baseline: &Trial, rank: Option<usize>, most: usize) -> Result<Trial> {
    let best = match (rank.map(|rank| rank.min(most)), bench.method) {
        (Some(0), _) => return Ok(baseline.clone()),
        (rank, Method::Nuclear) => return at_rank(bench, baseline, rank.unwrap_or(most)),
        (Some(rank), Method::Als) => at_given_rank(bench, baseline, rank)?,
        (None, Method::Als) => over_ranks(bench, baseline, most)?,
    };
    let is_settled = bench.alpha.is_some() || best.setting.alpha == 0.0 || best.setting.rank == 0;
    if is_settled { Ok(best) } else { over_shapes(bench, best) }
}

/// Without noise, components that are not needed only spoil the others. With it, they cost little.
fn at_given_rank(bench: &Bench, baseline: &Trial, rank: usize) -> Result<Trial> {
    let whole = at_rank(bench, baseline, rank)?;
    if bench.determines(rank) && !bench.is_quiet(&whole) {
        return Ok(whole);
    }
    let cut = cut(bench, &whole, 0)?;
    Ok(if cut.error < 0.5 * whole.error { cut } else { whole })
}

/// Doubles the rank while that helps, and cuts off components that do harm.
fn over_ranks(bench: &Bench, baseline: &Trial, most: usize) -> Result<Trial> {
    let (mut best, mut latest) = (baseline.clone(), baseline.clone());
    for rank in RANKS.map(|rank| rank.min(most)) {
        let start = if latest.is_clearly_worse_than(&best) { &best } else { &latest };
        latest = at_rank(bench, start, rank)?;
        let cut = cut(bench, &latest, best.setting.rank)?;
        let has_gained = cut.gains_on(&best);
        best = if has_gained { cut } else { best };
        let is_past = match latest.is_clearly_worse_than(&best) {
            true if best.setting.rank > 0 => 4 * rank > 5 * best.setting.rank,
            true => rank >= HOPEFUL || !bench.determines(rank),
            false => !has_gained && rank >= HOPEFUL,
        };
        if is_past || bench.is_exact(&best) || rank == most || bench.watch.should_stop() {
            break;
        }
    }
    // Few entries cannot tell a faint gain from chance, and none tell which components make it.
    Ok(match best.error > (1.0 - CLEAR) * baseline.error {
        true if bench.count() < TELLING => baseline.clone(),
        true if latest.error < baseline.error => latest,
        _ => best,
    })
}

/// Drops harmful components while that helps, unless it comes down to a rank that is `tried`.
fn cut(bench: &Bench, whole: &Trial, tried: usize) -> Result<Trial> {
    let mut cut = whole.clone();
    while (1..cut.setting.rank).contains(&cut.useful) && cut.useful != tried {
        let smaller = at_rank(bench, &cut, cut.useful)?;
        if smaller.error > cut.error && !bench.is_exact(&smaller) {
            break;
        }
        cut = smaller;
    }
    Ok(cut)
}
