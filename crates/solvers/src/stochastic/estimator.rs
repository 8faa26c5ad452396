//! Estimates of the gradient from a few rows.
//!
//! Row i has the gradient uᵢaᵢ for a slope uᵢ, so a table of past gradients is one of slopes mᵢ,
//! with the sum M = Σ mᵢaᵢ. Every estimate is M plus a multiple of each drawn row.

use crate::Method;

#[derive(Clone, Copy, PartialEq)]
pub enum Estimator {
    /// The drawn gradients alone (Robbins and Monro, 1951).
    Plain,
    /// The table, brought up to date first (Schmidt, Le Roux and Bach, 2017).
    Sag,
    /// The table, with an unbiased correction (Defazio, Bach and Lacoste-Julien, 2014).
    Saga,
    /// The same from a table that only snapshots write (Johnson and Zhang, 2013).
    Svrg,
    /// The table, of which a row that is drawn more than once a pass is renewed only in part
    /// (Mairal, 2015). It holds the inverse of the steps in a pass.
    Miso(f64),
}

/// The multiples of a drawn row that go into this step's estimate, and into M.
#[derive(Clone, Copy, Default)]
pub struct Shares {
    pub now: f64,
    pub kept: f64,
}

impl Estimator {
    pub fn of(method: Method, steps_per_pass: usize) -> Self {
        match method {
            Method::Sag => Self::Sag,
            Method::Saga => Self::Saga,
            Method::Svrg => Self::Svrg,
            Method::Miso => Self::Miso(1.0 / steps_per_pass as f64),
            _ => Self::Plain,
        }
    }

    /// The step that it takes, times the smoothness of what it draws. Each is about half of where
    /// its noise would stop fading on least squares.
    pub fn boldness(self) -> f64 {
        if self == Self::Svrg { 0.4 } else { 0.5 }
    }

    /// Whether steps change M.
    pub fn keeps(self) -> bool {
        !matches!(self, Self::Plain | Self::Svrg)
    }

    /// Takes in the `slope` of a row that was drawn with this `weight`, and has `stored` in the table.
    #[inline(always)]
    pub fn shares(self, weight: f64, slope: f64, stored: &mut f64) -> Shares {
        let news = slope - *stored;
        let (now, kept) = match self {
            Self::Plain => return Shares { now: weight * slope, kept: 0.0 },
            Self::Svrg => return Shares { now: weight * news, kept: 0.0 },
            Self::Sag => (news, news),
            // A row that a batch is sure to hold has news only the first time.
            Self::Saga => (weight.max(1.0) * news, news),
            Self::Miso(rate) => ((rate * weight).min(1.0) * news, (rate * weight).min(1.0) * news),
        };
        *stored += kept;
        Shares { now, kept }
    }
}
