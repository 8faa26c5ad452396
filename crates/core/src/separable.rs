//! The capabilities of functions that are sums over the entries of their argument.

use crate::Pace;

/// Σᵢ fᵢ(zᵢ) over the rows zᵢ of a row-major array, read one row at a time.
pub trait RowLoss: Sync {
    /// The length of a row.
    fn outputs(&self) -> usize {
        1
    }

    /// Writes ∇fᵢ(z) for i = `row`, its weight included, or a subgradient at a kink.
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]);

    /// A Lipschitz constant of ∇fᵢ, if it has one. It is zero for a row without weight.
    fn curvature_bound_at(&self, row: usize) -> Option<f64>;

    /// [`Self::slopes_at`] for the consecutive rows from `first` on.
    fn slopes_from(&self, first: usize, z: &[f64], slopes: &mut [f64]) {
        let rows = z.chunks(self.outputs()).zip(slopes.chunks_mut(self.outputs()));
        (first..).zip(rows).for_each(|(row, (z, slopes))| self.slopes_at(row, z, slopes));
    }

    /// Hears that `row` will be read soon, and may send its data on their way to the cache.
    fn announce(&self, _row: usize) {}
}

impl RowLoss for &dyn RowLoss {
    fn outputs(&self) -> usize {
        (**self).outputs()
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        (**self).slopes_at(row, z, slopes);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        (**self).curvature_bound_at(row)
    }

    fn slopes_from(&self, first: usize, z: &[f64], slopes: &mut [f64]) {
        (**self).slopes_from(first, z, slopes);
    }

    fn announce(&self, row: usize) {
        (**self).announce(row);
    }
}

/// Σᵢ fᵢ(zᵢ) over the rows zᵢ of a row-major array, with each fᵢ of infimum zero.
pub trait SampleLoss: RowLoss {
    /// How it curves.
    fn bend(&self) -> Bend;

    /// Writes ∇fᵢ(zᵢ), or a subgradient, and returns Σ fᵢ(zᵢ), for the rows from `first` on.
    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64;

    /// Writes the diagonal d of each row's Hessian. A [patchy](Bend::Patchy) loss gives its straight
    /// stretches some curvature too: none at a `damping` of zero, and at one about enough for safe steps.
    fn curvatures(&self, z: &[f64], damping: f64, curvatures: &mut [f64]);

    /// Whether only the differences within a row count. Its Hessian is then diag(d) − ddᵀ/Σd.
    fn compares_outputs(&self) -> bool {
        false
    }

    /// f(z) + f*(θ) − θᵀz for θ = `scale`·`dual`. It is never negative, and zero at the slopes.
    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64;

    /// The weighted root mean square of |ℓ′| + ℓ″·|z|. A relative error ε in z or in a sum moves
    /// the slopes' product with a column of unit size by at most about ε times this.
    fn sensitivity(&self, z: &[f64]) -> f64;

    /// Whether each term reaches zero at a finite point.
    fn attains_zero(&self) -> bool;

    /// Whether the curvatures are constant.
    fn is_quadratic(&self) -> bool {
        self.bend() == Bend::Constant
    }

    /// For a [kinked](Bend::Kinked) loss, the one whose conjugate is larger by compliance/2 times
    /// the weighted squared distance to `dual`, up to a constant: its augmented Lagrangian.
    fn smoothed(&self, _dual: &[f64], _compliance: f64) -> Option<Box<dyn SampleLoss + '_>> {
        None
    }

    /// The term of a row, if it is a ramp.
    fn ramp_at(&self, _row: usize) -> Option<RowRamp> {
        None
    }
}

/// How a loss curves. All but the last are convex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bend {
    /// It is quadratic.
    Constant,
    /// Its curvature is positive, and changes by at most a factor of e over a unit step.
    Smooth,
    /// It has a gradient, but straight stretches.
    Patchy,
    /// It is piecewise linear.
    Kinked,
    /// It has a gradient, and its curvatures are those of a quadratic above it.
    Nonconvex,
}

impl Bend {
    /// How Newton's method progresses on such a loss.
    pub fn pace(self) -> Pace {
        if matches!(self, Self::Constant | Self::Smooth) { Pace::Newton } else { Pace::Patchy }
    }
}

/// z ↦ max over the `slopes` θ of θ·(z − centre) − compliance·θ²/2
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowRamp {
    /// From the least slope to the greatest.
    pub slopes: Interval,
    /// Where the slope would be zero.
    pub centre: f64,
    /// The inverse of the curvature between those slopes: zero at a kink.
    pub compliance: f64,
}

/// Σⱼ gⱼ(xⱼ), with each gⱼ convex, piecewise quadratic and least at gⱼ(0) = 0.
pub trait CoordinatePenalty: Sync {
    /// The number of leading entries that it covers. Any others are free.
    fn penalized(&self) -> usize;

    /// gⱼ(t)
    fn value_at(&self, j: usize, t: f64) -> f64;

    /// argminₜ gⱼ(t) + (t − v)²/(2·step)
    fn prox_at(&self, j: usize, v: f64, step: f64) -> f64;

    /// gⱼ*(u)
    fn conjugate_at(&self, j: usize, u: f64) -> f64;

    /// Where gⱼ* is finite.
    fn conjugate_domain_at(&self, j: usize) -> Interval;

    /// ∂gⱼ(t)
    fn subgradients_at(&self, j: usize, t: f64) -> Interval;

    /// The quadratic piece of gⱼ around t, or `None` at a kink.
    fn piece_at(&self, j: usize, t: f64) -> Option<Piece>;

    /// Lists every j where −`gradient[j]`, give or take `reach`·`norms[j]`, is not strictly inside
    /// ∂gⱼ(0). Zero is optimal for all the other coordinates.
    fn violations(&self, gradient: &[f64], norms: &[f64], reach: f64, found: &mut Vec<usize>);
}

/// A closed interval; its ends may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// The whole line.
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The nearest point to `t`.
    #[inline(always)]
    pub fn clamp(self, t: f64) -> f64 {
        if t < self.low {
            self.low
        } else if t > self.high {
            self.high
        } else {
            t
        }
    }

    /// How far `t` lies outside; negative inside.
    #[inline(always)]
    pub fn excess(self, t: f64) -> f64 {
        let (above, below) = (t - self.high, self.low - t);
        if above > below { above } else { below }
    }
}

/// A penalty's slope at a point, and the curvature that it keeps over `span`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The first derivative at the point.
    pub slope: f64,
    /// The second derivative.
    pub curvature: f64,
    /// From the kink before the point to the kink after it.
    pub span: Interval,
}
