//! The two half-steps on one row of pixels, for A axes. Rows are whole SIMD vectors long.

use fenchel_kernels::Real;
use fenchel_kernels::array::shorten;

use crate::specialized::restore::Fidelity;

/// The numbers of one iteration.
#[derive(Clone, Copy, Default)]
pub struct Steps<W> {
    /// τ
    pub primal: W,
    /// τλ/spacing, for each axis.
    pub pulls: [W; 3],
    /// σ/(λ·spacing), for each axis.
    pub pushes: [W; 3],
    /// θ
    pub lead: W,
    /// A box that holds a solution.
    pub limits: (W, W),
}

/// x ← prox(x − τλDᵀp), and `ahead` ← x + θ·(its change). y is NaN where it is hidden.
#[inline(always)]
pub fn descend<W: Real, const A: usize>(
    fidelity: Fidelity,
    steps: Steps<W>,
    x: &mut [W],
    ahead: &mut [W],
    y: &[W],
    [mut here, mut before]: [[&[W]; A]; 2],
) {
    let count = x.len();
    let (ahead, y) = (&mut ahead[..count], &y[..count]);
    shorten(&mut here, &mut [], count);
    shorten(&mut before, &mut [], count);
    for i in 0..count {
        let mut v = x[i];
        for a in 0..A {
            v = v + steps.pulls[a] * (here[a][i] - before[a][i]);
        }

        let fitted = fidelity.prox(v, y[i], steps.primal);
        let next = if y[i].is_number() { fitted } else { v }.within(steps.limits.0, steps.limits.1);
        ahead[i] = next + steps.lead * (next - x[i]);
        x[i] = next;
    }
}

/// [`descend`] for a squared data term on all pixels and no bounds, in half the operations.
#[inline(always)]
pub fn descend_freely<W: Real, const A: usize>(
    steps: Steps<W>,
    x: &mut [W],
    ahead: &mut [W],
    y: &[W],
    [mut here, mut before]: [[&[W]; A]; 2],
) {
    let (count, one) = (x.len(), W::from_f64(1.0));
    let (ahead, y) = (&mut ahead[..count], &y[..count]);
    shorten(&mut here, &mut [], count);
    shorten(&mut before, &mut [], count);
    let damping = one / (one + steps.primal);
    let (share, pulls) = (damping * steps.primal, steps.pulls.map(|pull| damping * pull));
    for i in 0..count {
        let mut change = share * (y[i] - x[i]);
        for a in 0..A {
            change = change + pulls[a] * (here[a][i] - before[a][i]);
        }
        ahead[i] = x[i] + (one + steps.lead) * change;
        x[i] = x[i] + change;
    }
}

/// What brings p back into its set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Projection {
    /// Each entry by itself.
    Interval,
    /// The entries of a pixel together.
    Ball,
    /// Nothing yet: the squares are added up, for [`shrink`] once all channels have moved.
    Deferred,
}

/// p ← projection(p + (σ/λ)·D`ahead`), where `after` holds the next pixels along each axis.
#[inline(always)]
pub fn ascend<W: Real, const A: usize>(
    projection: Projection,
    steps: Steps<W>,
    mut p: [&mut [W]; A],
    ahead: &[W],
    mut after: [&[W]; A],
    squares: &mut [W],
) {
    let (count, one) = (squares.len(), W::from_f64(1.0));
    let ahead = &ahead[..count];
    shorten(&mut after, &mut p, count);
    for i in 0..count {
        let mut moved = [one; A];
        for a in 0..A {
            moved[a] = p[a][i] + steps.pushes[a] * (after[a][i] - ahead[i]);
        }
        let mut square = moved[0] * moved[0];
        for entry in &moved[1..] {
            square = square + *entry * *entry;
        }
        let share = share_in_ball(square, one);
        for a in 0..A {
            p[a][i] = match projection {
                Projection::Interval => moved[a].within(-one, one),
                Projection::Ball => share * moved[a],
                Projection::Deferred => moved[a],
            };
        }
        if projection == Projection::Deferred {
            squares[i] = squares[i] + square;
        }
    }
}

/// The factor that brings a vector with this `square` of a norm into a ball.
#[inline(always)]
pub fn share_in_ball<W: Real>(square: W, radius: W) -> W {
    let least = radius * radius;
    radius / if square > least { square } else { least }.root()
}

#[inline(always)]
pub fn shrink<W: Real>(p: &mut [W], shares: &[W]) {
    p.iter_mut().zip(shares).for_each(|(p, &share)| *p = *p * share);
}
