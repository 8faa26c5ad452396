//! The steps that an entry missed while no drawn row touched it, in closed form.
//!
//! Each was x ← prox(x − γM) with the same M. On either side of zero that is an affine map, whose
//! powers are a geometric sum.

use fenchel_kernels::math::{exp_m1, ln_1p};

use super::sheet::Window;
use crate::passes::shrink;

/// ln(1 + γ·l2): the rate at which steps of this length forget x.
#[inline(always)]
pub fn decay(step: f64, l2: f64) -> f64 {
    ln_1p(step * l2)
}

/// What all missed steps of an entry share.
#[derive(Clone, Copy)]
struct Drift {
    mean: f64,
    step: f64,
    decay: f64,
    net: [f64; 3],
}

impl Drift {
    /// x after `missed` steps, and whether it passes through zero on the way, which voids the former.
    #[inline(always)]
    fn jump<const RIDGE: bool>(self, x: f64, missed: f64) -> (f64, bool) {
        let Self { mean, step, decay, net: [low, high, l2] } = self;
        let reach =
            if RIDGE && decay > 0.0 { -exp_m1(-missed * decay) / l2 } else { missed * step };
        let slope = mean + l2 * x;
        let (above, below) = (x - reach * (slope + high), x - reach * (slope + low));
        let end =
            (if above <= 0.0 { 0.0 } else { above }) + (if below >= 0.0 { 0.0 } else { below });
        let rises = (x < 0.0) & (below > 0.0) & (mean + high < 0.0);
        let falls = (x > 0.0) & (above < 0.0) & (mean + low > 0.0);
        let has_missed = missed > 0.0;
        (if has_missed { end } else { x }, has_missed & (low < high) & (rises | falls))
    }

    /// The same in all cases, by halving the way until the step across zero is alone.
    fn follow(self, x: f64, missed: f64) -> f64 {
        match self.jump::<true>(x, missed) {
            (end, false) => end,
            _ if missed <= 1.0 => shrink(x - self.step * self.mean, self.step, self.net),
            _ => {
                let half = (0.5 * missed).floor();
                self.follow(self.follow(x, half), missed - half)
            }
        }
    }
}

/// Brings each entry from its stamp to the time `now`. Without `has_ridge` every l2 must be zero.
#[inline(always)]
pub fn catch_up(window: Window, now: f64, has_ridge: bool) {
    let [x, mean, stamp, step, decay, low, high, l2] = window;
    let fields = [&*mean, step, decay, low, high, l2];
    let crossings = match has_ridge {
        true => jump_all::<true>(x, stamp, fields, now),
        false => jump_all::<false>(x, stamp, fields, now),
    };
    if crossings > 0 {
        for k in (0..x.len()).filter(|&k| stamp[k] < now) {
            x[k] = drift(fields, k).follow(x[k], now - stamp[k]);
        }
        stamp.fill(now);
    }
}

#[inline(always)]
fn drift([mean, step, decay, low, high, l2]: [&[f64]; 6], k: usize) -> Drift {
    Drift { mean: mean[k], step: step[k], decay: decay[k], net: [low[k], high[k], l2[k]] }
}

/// Moves the entries that do not pass through zero, and counts the others.
#[inline(always)]
fn jump_all<const RIDGE: bool>(
    x: &mut [f64],
    stamp: &mut [f64],
    mut fields: [&[f64]; 6],
    now: f64,
) -> u64 {
    let (stamp, mut crossings) = (&mut stamp[..x.len()], 0);
    fenchel_kernels::array::shorten(&mut fields, &mut [], x.len());
    for k in 0..x.len() {
        let (end, crosses) = drift(fields, k).jump::<RIDGE>(x[k], now - stamp[k]);
        (x[k], stamp[k]) = if crosses { (x[k], stamp[k]) } else { (end, now) };
        crossings += u64::from(crosses);
    }
    crossings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missed_steps_match_those_taken_one_by_one() {
        let nets = [[0.0, 0.0], [-0.3, 0.3], [f64::NEG_INFINITY, 0.2], [0.1, 0.4]];
        let cases =
            nets.into_iter().flat_map(|[low, high]| [0.0, 1e-9, 0.5].map(|l2| [low, high, l2]));
        for net in cases {
            for (mean, start) in
                [-1.0, -0.1, 0.0, 1.0].into_iter().flat_map(|m| [-2.0, 0.0, 3.0].map(|x| (m, x)))
            {
                let drift = Drift { mean, step: 0.1, decay: decay(0.1, net[2]), net };
                let mut x = start;
                for missed in 0..200 {
                    let end = drift.follow(start, f64::from(missed));
                    assert!((end - x).abs() <= 1e-12, "{net:?} {mean} {start} {missed}: {end} {x}");
                    x = shrink(x - 0.1 * mean, 0.1, net);
                }
            }
        }
    }
}
