//! The plant and its costs, with everything that can be bounded as one vector a stage.
//!
//! Stage k has the signals yₖ = (xₖ₊₁, uₖ, uₖ − uₖ₋₁), the last only if it is bounded. They follow
//! yₖ = Fₖyₖ₋₁ + Gₖuₖ and cost ½‖yₖ − referenceₖ‖² in Hₖ, so every bound is a bound on one entry, or
//! row, of y = (y₀, …, y_{N−1}).

use std::ops::Range;

use fenchel_core::{Error, Result};
use fenchel_kernels::vector::dot;
use fenchel_kernels::vectorized;

use crate::chain::{Chain, Transition};
use crate::dense::{Dense, padded};
use crate::design::{check_repeated, cost_matrix};
use crate::{Design, Signal, terminal};

/// Where the signals lie in y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub states: usize,
    pub inputs: usize,
    pub horizon: usize,
    /// The leading signals, which the next stage depends on.
    pub carried: usize,
    pub signals: usize,
    /// The signals of a stage with their padding.
    pub width: usize,
}

impl Layout {
    pub fn new(design: &Design) -> Self {
        let Design { states, inputs, horizon, .. } = *design;
        let carried = states + if design.du_bounds.is_some() { inputs } else { 0 };
        let signals = carried + inputs;
        Self { states, inputs, horizon, carried, signals, width: padded(signals) }
    }

    pub fn rows(&self) -> usize {
        self.horizon * self.width
    }

    #[inline(always)]
    pub fn stage(&self, k: usize) -> Range<usize> {
        k * self.width..(k + 1) * self.width
    }

    /// Where a kind of signal lies in a stage.
    pub fn of(&self, signal: Signal) -> Range<usize> {
        match signal {
            Signal::State => 0..self.states,
            Signal::Input => self.states..self.states + self.inputs,
            Signal::Change => self.states + self.inputs..self.signals,
        }
    }
}

/// The checked matrices Q, R and, if one was given, P.
pub struct Costs {
    q: Dense,
    r: Dense,
    terminal: Option<Dense>,
}

impl Costs {
    pub fn new(design: &Design) -> Result<Self> {
        let (q, _) = cost_matrix("Q", design.q, design.states)?;
        let (r, true) = cost_matrix("R", design.r, design.inputs)? else {
            return Err(Error::invalid("R", "must be positive definite, but is singular"));
        };
        let terminal = design.terminal.map(|p| cost_matrix("terminal", p, design.states));
        Ok(Self { q, r, terminal: terminal.transpose()?.map(|(p, _)| p) })
    }
}

pub struct Model {
    pub layout: Layout,
    /// F and G.
    pub plant: Chain,
    running: Dense,
    last: Dense,
}

impl Model {
    pub fn new(layout: Layout, a: &[f64], b: &[f64], costs: &Costs) -> Result<Self> {
        let Layout { states: n, inputs: m, horizon, carried, signals, .. } = layout;
        check_repeated("A", a, n * n, horizon)?;
        check_repeated("B", b, n * m, horizon)?;
        let count = (a.len() / (n * n)).max(b.len() / (n * m));
        let stages = a.rchunks(n * n).cycle().zip(b.rchunks(n * m).cycle()).take(count);
        let transition = |(a, b): (&[f64], &[f64])| {
            let carry =
                |i, j| if i < n && j < n { a[i * n + j] } else { -f64::from(j >= n && i == j + m) };
            let drive = |i, j| if i < n { b[i * m + j] } else { f64::from((i - n) % m == j) };
            Transition::new(
                Dense::from_fn(signals, carried, carry),
                Dense::from_fn(signals, m, drive),
            )
        };
        let terminal = match &costs.terminal {
            Some(given) => given.clone(),
            None => terminal::solve(
                &Dense::from_rows(n, n, &a[a.len() - n * n..]),
                &Dense::from_rows(n, m, &b[b.len() - n * m..]),
                &costs.q,
                &costs.r,
            )?,
        };
        let cost = |q: &Dense| {
            Dense::from_fn(n + m, n + m, |i, j| match (i < n, j < n) {
                (true, true) => q[(i, j)],
                (false, false) => costs.r[(i - n, j - n)],
                _ => 0.0,
            })
        };
        let plant = Chain { layout, from_last: stages.map(transition).collect() };
        Ok(Self { layout, plant, running: cost(&costs.q), last: cost(&terminal) })
    }

    /// Hₖ, without the changes of the inputs, which cost nothing.
    #[inline(always)]
    pub fn cost(&self, k: usize) -> &Dense {
        if k + 1 < self.layout.horizon { &self.running } else { &self.last }
    }

    /// The cost of y and, in `pull`, its gradient negated.
    pub fn evaluate(
        &self,
        y: &[f64],
        reference: &[f64],
        errors: &mut [f64],
        pull: &mut [f64],
    ) -> f64 {
        pull.fill(0.0);
        vectorized!(simd => {
            for ((error, reference), y) in errors.iter_mut().zip(reference).zip(y) {
                *error = reference - y;
            }
            for k in 0..self.layout.horizon {
                let first = self.layout.stage(k).start;
                self.cost(k).multiply(simd, &errors[first..], &mut pull[first..]);
            }
        });
        0.5 * dot(errors, pull)
    }
}
