//! Formulas that specialized methods can work with directly.

use fenchel_kernels::{Real, Values};

use crate::Operator;

/// What a function is, up to an added constant.
#[derive(Clone)]
pub enum Form<'f, T: Real> {
    /// The sum of these ramps over the entries: any separable, piecewise quadratic function.
    Ramps(Vec<Ramp<'f>>),
    /// Σ weightsᵢ·ln(1 + exp(−labelsᵢ·xᵢ))
    Logistic {
        /// −1 or 1.
        labels: Values<'f>,
        /// At least zero.
        weights: Values<'f>,
    },
    /// Σ slopesᵢ·xᵢ − countsᵢ·ln xᵢ on x ≥ 0.
    LogLinear {
        /// At least zero.
        counts: Values<'f>,
        /// Any sign.
        slopes: Values<'f>,
    },
    /// weight·Σ|xᵢ₊₁ − xᵢ|
    Variation {
        /// At least zero.
        weight: f64,
    },
    /// weight·Σ‖x_g‖₂, over the columns g of a row-major array of this many `rows`.
    ColumnNorms {
        /// At least zero.
        weight: f64,
        /// The length of a column.
        rows: usize,
    },
    /// weight·Σ√(xᵢ² + δ²)
    Hyperbolic {
        /// Positive.
        weight: f64,
        /// Positive.
        delta: Values<'f>,
    },
    /// weight·Σ ln(1 + xᵢ²/δ²)
    Cauchy {
        /// Positive.
        weight: f64,
        /// Positive.
        delta: Values<'f>,
    },
    /// Any other function of the Euclidean norms of disjoint groups of entries, whose prox only
    /// shrinks each group.
    Radial,
    /// The set x ≥ 0, Σxᵢ = radius.
    Simplex {
        /// At least zero.
        radius: f64,
    },
    /// The set ‖x − centre‖₁ ≤ radius.
    L1Ball {
        /// At least zero.
        radius: f64,
        /// Finite.
        centre: Values<'f>,
    },
    /// weight·‖x − centre‖∞
    MaxNorm {
        /// At least zero.
        weight: f64,
        /// Finite.
        centre: Values<'f>,
    },
    /// The set normalᵀx ≤ offset.
    HalfSpace {
        /// Not zero.
        normal: Values<'f>,
        /// Finite.
        offset: f64,
    },
    /// The set Ax = b.
    Affine {
        /// A
        operator: &'f dyn Operator<T>,
        /// b
        target: Values<'f>,
    },
}

/// t ↦ max over low ≤ u ≤ high of u·(t − centre) − compliance·u²/2, for each entry t.
///
/// | function | low | high | centre | compliance |
/// |---|---|---|---|---|
/// | w·\|t\| | −w | w | 0 | 0 |
/// | w·(t − c)²/2 | −∞ | ∞ | c | 1/w |
/// | Huber's, with threshold δ | −δ | δ | 0 | 1 |
/// | the set t ≤ b | 0 | ∞ | b | 0 |
/// | c·t, and nothing if c is zero | c | c | 0 | 0 |
#[derive(Clone, Debug, PartialEq)]
pub struct Ramp<'f> {
    /// The least slope.
    pub low: Values<'f>,
    /// The greatest slope.
    pub high: Values<'f>,
    /// Where the slope would be zero. Finite.
    pub centre: Values<'f>,
    /// The inverse of the curvature between those slopes: zero at a kink. Finite.
    pub compliance: Values<'f>,
}
