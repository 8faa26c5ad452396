//! Chooses the penalty of a model of one rank.

use fenchel_core::Result;

use super::sample::Setting;
use super::trial::{Bench, NOISELESS, Trial};

/// The ratio of neighbouring weights.
const STRIDE: f64 = 1.6;
/// A change of log α that is not worth a trial.
const NEAR: f64 = 0.08;

/// The weights just below and just above the best one, with their errors.
type Sides = [Option<(f64, f64)>; 2];

/// The best trial of this rank, under the caller's weight or else under any.
pub fn at_rank(bench: &Bench, from: &Trial, rank: usize) -> Result<Trial> {
    let first = bench.try_out(from, Setting { rank, ..from.setting })?;
    if bench.alpha.is_some() { Ok(first) } else { over_weights(bench, first) }
}

/// Tries the penalties that the walk in α does not reach: none, and those that grow with a line's
/// number of entries.
pub fn over_shapes(bench: &Bench, mut best: Trial) -> Result<Trial> {
    // Rows with few entries leave an error on held-out ones even where there is no noise.
    if bench.is_quiet(&best) {
        let exact = bench.try_out(&best, Setting { alpha: 0.0, ..best.setting })?;
        if exact.is_matched && exact.error < 2.0 * best.error {
            return Ok(exact);
        }
    }
    for power in [0.5, 1.0] {
        let first = bench.try_out(&best, Setting { power, ..best.setting })?;
        if first.is_clearly_worse_than(&best) {
            break;
        }
        let trial = over_weights(bench, first)?;
        if !trial.gains_on(&best) {
            break;
        }
        best = trial;
    }
    Ok(best)
}

fn over_weights(bench: &Bench, first: Trial) -> Result<Trial> {
    match walk(bench, first)? {
        (best, [Some(below), Some(above)]) => refine(bench, best, [below, above]),
        (best, _) => Ok(best),
    }
}

/// Goes downhill in log α until the error rises.
fn walk(bench: &Bench, mut best: Trial) -> Result<(Trial, Sides)> {
    let mut sides: Sides = [None; 2];
    while best.setting.alpha > 0.0 && !bench.watch.should_stop() {
        let Some(side) = sides.iter().position(Option::is_none) else { break };
        let strides = match sides[1] {
            _ if side == 1 => 1,
            // While the error is only the penalty's own doing, it falls as fast as α.
            Some((_, above)) if above > 0.8 * STRIDE.powi(2) * best.error => -3,
            _ => -1,
        };
        let alpha = STRIDE.powi(strides) * best.setting.alpha;
        let (is_least, may_vanish) =
            (alpha < NOISELESS * bench.deviation(), bench.may_interpolate(&best));
        let tried = if is_least && may_vanish { 0.0 } else { alpha };
        let trial = bench.try_out(&best, Setting { alpha: tried, ..best.setting })?;
        let goes_on = match trial.factors.iter().all(|factors| factors.rank() == 0) {
            true => side == 0,
            false => trial.error < best.error || (side == 0 && bench.is_exact(&trial)),
        };
        if goes_on && (!is_least || may_vanish) {
            sides[1 - side] = Some((best.setting.alpha, best.error));
            best = trial;
        } else {
            sides[side] = Some((alpha, trial.error));
        }
    }
    Ok((best, sides))
}

/// Tries the vertex of the parabola through the best trial and its `sides`.
fn refine(bench: &Bench, mut best: Trial, sides: [(f64, f64); 2]) -> Result<Trial> {
    let middle = best.setting.alpha;
    let [(a, p), (b, q)] = sides.map(|(alpha, error)| ((alpha / middle).ln(), error - best.error));
    let vertex = 0.5 * (p * b * b - q * a * a) / (p * b - q * a);
    let vertex = Some(vertex).filter(|vertex| vertex.abs() > NEAR && (a..b).contains(vertex));
    // Faint components leave a narrow valley beside a plain, which draws the vertex away.
    let halfway = (best.error > 0.9 * bench.deviation().powi(2)).then_some(0.5 * a);
    for offset in [vertex, halfway].into_iter().flatten() {
        let trial =
            bench.try_out(&best, Setting { alpha: middle * offset.exp(), ..best.setting })?;
        best = if trial.error < best.error { trial } else { best };
    }
    Ok(best)
}
