//! The Hessian H of a quadratic model on the working set, in whichever form is cheaper.
//!
//! Column 0 is the intercept's. Each column is scaled to about unit size, by a power of two. The
//! *image* of a step δ is what a form keeps up to date to know Hδ, and is linear in δ.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{below, gather};

use super::data::Data;

use super::gram::Gram;
use super::secant::{Pair, Secant};
use super::uncorrelated::Uncorrelated;
use crate::specialized::family::Family;
use crate::specialized::family::curvature::Curvature;
use crate::specialized::linear::gram_bytes;

/// A Gram matrix that takes less work than this is always formed.
const TRIFLING_WORK: usize = 1 << 17;
/// Among peers, so is one of this many columns. Sending it and sweeping it take about so many passes over it.
const FEW_COLUMNS: usize = 128;
const SOLVE_PASSES: usize = 30;

/// A form of H, with a current image. Its arrays have a row for each of the `columns` and an entry
/// for each of the `outputs`.
pub trait Form {
    /// Keeps the increasing `columns`, which begin with the first.
    fn retain(&mut self, columns: &[usize]);

    /// Takes in the design's `features`, which begin with those that it has, each times its scale.
    fn cover(&mut self, features: &[usize], scales: &[f64], watch: &Watch) -> Result<()>;

    /// Makes `columns` ready for the calls below. They are best visited in order if it is paged.
    fn visit(&mut self, _columns: &Range<usize>) {}

    fn is_paged(&self) -> bool {
        false
    }

    /// Whether it only stands in for H, and takes [`Self::correct`].
    fn is_guess(&self) -> bool {
        false
    }

    /// Makes a guess agree with what the last steps have shown.
    fn correct(&mut self, _pairs: &[Pair]) {}

    /// yᵀH⁻¹y for a pair's change y, on the variables that its step moved, if that is cheap.
    fn inverse_energy(&self, _pair: &Pair) -> Option<f64> {
        None
    }

    /// The relative error of its products.
    fn precision(&self) -> f64;

    /// The work of a sweep over one output.
    fn work(&self) -> usize;

    fn image_length(&self) -> usize;

    /// Makes `image` current. Steps will be of about the size `unit`.
    fn load(&mut self, image: &[f64], unit: f64);

    /// Writes the current image.
    fn store(&self, image: &mut [f64]);

    /// out ← Hδ
    fn slopes(&mut self, columns: Range<usize>, outputs: Range<usize>, out: &mut [f64]);

    /// δ ← δ + `change`
    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]);

    /// A diagonal entry of H.
    fn diagonal(&self, column: usize, output: usize) -> f64;

    /// A block of H without shares, on `columns` after the first, times `x` for those from `first` on.
    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64>;

    /// δᵀHδ, for the `step` δ with this image.
    fn energy(&self, step: &[f64], image: &[f64]) -> f64;
}

pub struct Coupling<'a> {
    family: Family<'a>,
    curvature: Curvature,
    /// For the columns after the first, their positions. For all, what a variable is multiplied by.
    positions: Vec<usize>,
    pub factors: Vec<f64>,
    pub form: Box<dyn Form + 'a>,
    /// The columns in the form, if it is a Gram matrix.
    known: Option<usize>,
    /// The sum of the rows' curvatures.
    total: f64,
}

/// The largest power of two that is at most `size`, or one.
pub fn power_below(size: f64) -> f64 {
    if size.is_normal() { f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) } else { 1.0 }
}

impl<'a> Coupling<'a> {
    /// On the intercept's column alone.
    pub fn new(family: Family<'a>, curvature: Curvature) -> Self {
        let total = family.peers.total(curvature.total());
        let factor = power_below(total.sqrt());
        let form = Box::new(Gram::new(family, &[], factor));
        Self {
            family,
            curvature,
            positions: Vec::new(),
            factors: vec![factor],
            form,
            known: None,
            total,
        }
    }

    /// For each variable, what it is of an entry of v.
    pub fn variable_factors(&self) -> Vec<f64> {
        self.factors
            .iter()
            .flat_map(|&factor| std::iter::repeat_n(factor, self.family.outputs()))
            .collect()
    }

    /// The movement that is only rounding, given that of the gradient for a column of unit size.
    pub fn noise(&self, rounding: f64) -> f64 {
        (0.25 * rounding).powi(2) / self.total * (1 + self.positions.len() / 64) as f64
    }

    /// Whether the outputs interact.
    pub fn has_shares(&self) -> bool {
        self.curvature.shares.is_some() || (self.family.outputs() > 1 && self.form.is_guess())
    }

    /// The work of a sweep over all columns.
    pub fn sweep_work(&self) -> usize {
        self.family.outputs() * (self.form.work() + 64 * self.factors.len())
    }

    /// Keeps the columns at the increasing places `kept`, counted after the first.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = below(kept, self.positions.len());
        if kept.len() < self.positions.len() {
            let columns: Vec<usize> =
                [0].into_iter().chain(kept.iter().map(|place| place + 1)).collect();
            self.form.retain(&columns);
            (self.positions, self.factors) =
                (gather(&self.positions, kept), gather(&self.factors, &columns));
            self.known = self.known.map(|_| kept.len());
        }
    }

    /// Covers `positions`, which begin with those that it has, in the form that is cheaper over so
    /// many `sweeps`.
    pub fn cover(&mut self, positions: &[usize], sweeps: usize, watch: &Watch) -> Result<()> {
        let (family, count, is_fresh) = (self.family, positions.len(), self.positions.is_empty());
        let fresh = &positions[self.positions.len()..];
        self.factors.extend(
            fresh.iter().map(|&position| power_below(self.total.sqrt() * family.size(position))),
        );
        self.positions.extend(fresh);
        let price_and_work = |columns: fenchel_kernels::Columns| {
            [columns.gram_work(family.rows(), self.known.unwrap_or(0)), columns.work()]
        };
        let [price, work] = family.with_columns(positions, price_and_work);
        let fits = count > 0 && gram_bytes(count, 0) <= family.spare_bytes;
        let wants_gram = match family.peers.exist() {
            true => fits && self.gram_saves_rounds([price, work], sweeps),
            false => fits && self.gram_saves_work([price, work], sweeps),
        };
        if is_fresh || wants_gram != self.known.is_some() {
            self.form = self.new_form(wants_gram)?;
        }
        self.known = wants_gram.then_some(count);
        let features: Vec<usize> =
            positions.iter().map(|&position| family.feature(position)).collect();
        let scales = positions
            .iter()
            .zip(&self.factors[1..])
            .map(|(&position, factor)| (family.unit(position) * factor).recip());
        self.form.cover(&features, &scales.collect::<Vec<_>>(), watch)
    }

    /// Given its price, and the work of a pass over the columns.
    fn gram_saves_work(&self, [price, work]: [usize; 2], sweeps: usize) -> bool {
        let (count, outputs) = (self.positions.len(), self.family.outputs());
        // A sweep reads half the bytes of the data, from the cache if they are few.
        let saving = (sweeps * outputs).saturating_mul(work.saturating_sub(2 * count * count)) / 3;
        let is_hard = sweeps > 1000 && price / sweeps <= outputs * work;
        !self.has_shares() && (price <= saving + TRIFLING_WORK || is_hard)
    }

    /// Among peers it takes the place of so many `steps`, each of two passes and a round.
    fn gram_saves_rounds(&self, costs: [usize; 2], steps: usize) -> bool {
        let (count, peers) = (self.positions.len(), self.family.peers);
        count <= FEW_COLUMNS || {
            let [price, work] = peers.mean(costs);
            price + SOLVE_PASSES * count * count <= steps * (2 * work + peers.round_work())
        }
    }

    fn new_form(&self, wants_gram: bool) -> Result<Box<dyn Form + 'a>> {
        let Self { family, ref curvature, ref factors, .. } = *self;
        if wants_gram && curvature.shares.is_none() {
            return Ok(Box::new(Gram::new(family, &curvature.rows, factors[0])));
        }
        if !family.peers.exist() {
            return Ok(Box::new(Data::new(family, curvature, factors[0])?));
        }
        let weights = curvature.typical();
        let base: Box<dyn Form> = match wants_gram {
            true => Box::new(Gram::new(family, &weights, factors[0])),
            false => Box::new(Uncorrelated::new(family, weights, factors[0])),
        };
        Ok(Box::new(Secant::new(base, family.outputs())))
    }
}
