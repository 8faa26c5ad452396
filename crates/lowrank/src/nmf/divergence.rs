//! The β-divergence of a fit y from an entry x, and the multiplicative update that it leads to.

use fenchel_kernels::math::{exp, ln};
use fenchel_kernels::vectorized;

use super::penalty::Penalty;

/// Entries are taken this many at a time, so that their rows of the other factor stay in cache.
pub const BATCH: usize = 128;
/// The share of a typical entry's loss that the floor may add.
const NEGLIGIBLE: f64 = 1e-12;
const LOWEST_FLOOR: f64 = 1e-30;

#[derive(Clone, Copy)]
pub struct Divergence {
    pub beta: f64,
    /// Added to y, so that the loss is finite and smooth where WH is zero.
    pub floor: f64,
}

/// For each entry of a batch. The slope in y is `push` − `pull`.
pub struct Terms {
    pub loss: [f64; BATCH],
    /// xy^(β−2)
    pub pull: [f64; BATCH],
    /// y^(β−1)
    pub push: [f64; BATCH],
    /// The second derivative, raised where the loss is not convex.
    pub bend: [f64; BATCH],
}

impl Divergence {
    pub fn new(beta: f64) -> Self {
        // The lowest power of y in the loss.
        let power = if beta > 1.0 { beta - 1.0 } else { beta };
        let floor = NEGLIGIBLE.powf(power.clamp(0.0, 1.0).recip()).max(LOWEST_FLOOR);
        Self { beta, floor }
    }

    /// The loss may be incomplete, to save its logarithm, unless it is wanted.
    pub fn expand(self, x: &[f64], y: &[f64], wants_loss: bool, terms: &mut Terms) {
        #[inline(always)]
        fn fill(x: &[f64], y: &[f64], out: &mut Terms, of: impl Fn(f64, f64) -> [f64; 4]) {
            for j in 0..x.len().min(y.len()).min(BATCH) {
                [out.loss[j], out.pull[j], out.push[j], out.bend[j]] = of(x[j], y[j]);
            }
        }
        let Self { beta, floor } = self;
        vectorized!(_ => match beta {
            2.0 => fill(x, y, terms, #[inline(always)] |x, y| [0.5 * (x - y) * (x - y), x, y, 1.0]),
            1.0 => {
                fill(x, y, terms, #[inline(always)] |x, y| {
                    let inverse = 1.0 / (y + floor);
                    [y + floor - x, x * inverse, 1.0, x * inverse * inverse]
                });
                // In a loop of its own, the logarithm does not wait for the division.
                if wants_loss {
                    for ((loss, &ratio), x) in terms.loss.iter_mut().zip(&terms.pull).zip(x) {
                        *loss += x * ln(ratio);
                    }
                }
            }
            0.0 => fill(x, y, terms, #[inline(always)] |x, y| {
                let inverse = 1.0 / (y + floor);
                let ratio = x * inverse;
                let bend = inverse * inverse * relative_bend(0.0, ratio);
                [ratio - 1.0 - ln(ratio), ratio * inverse, inverse, bend]
            }),
            _ => fill(x, y, terms, #[inline(always)] |x, y| {
                let (inverse, y) = (1.0 / (y + floor), y + floor);
                let (push, ratio) = (exp((beta - 1.0) * ln(y)), x * inverse);
                let own = if x > 0.0 { exp(beta * ln(x)) } else { 0.0 };
                let loss = (own + push * ((beta - 1.0) * y - beta * x)) / (beta * (beta - 1.0));
                [loss, push * ratio, push, push * inverse * relative_bend(beta, ratio)]
            }),
        });
    }

    /// The minimum of Jensen's majorant (Févotte and Idier, 2011), from the sums of `pull` and
    /// `push` against the other factor. An entry that only shrinks stays large enough to recover.
    #[inline(always)]
    pub fn multiplied(self, entry: f64, pull: f64, push: f64, penalty: Penalty) -> f64 {
        if entry == 0.0 || pull == 0.0 {
            return 0.0;
        }
        // The majorant has one power of the entry for its rising part, and one for the falling.
        let rising = self.beta.max(if penalty.l2 > 0.0 { 2.0 } else { 1.0 });
        let degree = rising - (self.beta - 1.0).min(1.0);
        let ratio = pull / (push + penalty.slope(entry)).max(f64::MIN_POSITIVE);
        let factor = if degree == 1.0 { ratio } else { ratio.powf(degree.recip()) };
        (entry * factor).max(entry.min(1e-4 * self.floor))
    }
}

/// The bend over y^(β−2), at `ratio` = x/y.
#[inline(always)]
fn relative_bend(beta: f64, ratio: f64) -> f64 {
    (beta - 1.0 + (2.0 - beta) * ratio).max(ratio.min(1.0))
}
