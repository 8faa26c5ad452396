//! The Hessian H of a quadratic model on the working set, in whichever form is cheaper.
//!
//! Column 0 is the intercept's. Each column is scaled to about unit size, by a power of two. The
//! *image* of a step δ is what a form keeps up to date to know Hδ, and is linear in δ.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{below, gather};

use super::data::Data;
use super::gram::Gram;
use crate::specialized::family::Family;
use crate::specialized::family::curvature::Curvature;
use crate::specialized::linear::gram_bytes;

/// A Gram matrix that takes less work than this is always formed.
const TRIFLING_WORK: usize = 1 << 17;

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
    total: f64,
}

/// The largest power of two that is at most `size`, or one.
pub fn power_below(size: f64) -> f64 {
    if size.is_normal() { f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) } else { 1.0 }
}

impl<'a> Coupling<'a> {
    /// On the intercept's column alone.
    pub fn new(family: Family<'a>, curvature: Curvature) -> Self {
        let (total, factor) = (curvature.total(), power_below(curvature.total().sqrt()));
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

    /// The sum of the rows' curvatures.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// Whether the outputs interact.
    pub fn has_shares(&self) -> bool {
        self.curvature.shares.is_some()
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
            (columns.gram_work(family.rows(), self.known.unwrap_or(0)), columns.work())
        };
        let (price, work) = family.with_columns(positions, price_and_work);
        // A sweep reads half the bytes of the data, from the cache if they are few.
        let saving =
            (sweeps * family.outputs()).saturating_mul(work.saturating_sub(2 * count * count)) / 3;
        let is_hard = sweeps > 1000 && price / sweeps <= family.outputs() * work;
        let wants_gram = !self.has_shares()
            && count > 0
            && gram_bytes(count, 0) <= family.spare_bytes
            && (price <= saving + TRIFLING_WORK || is_hard);
        if is_fresh || wants_gram != self.known.is_some() {
            self.form = match wants_gram {
                true => Box::new(Gram::new(family, &self.curvature.rows, self.factors[0])),
                false => Box::new(Data::new(family, &self.curvature, self.factors[0])?),
            };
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
}
