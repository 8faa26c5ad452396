//! Preconditioned conjugate gradients (Hestenes and Stiefel, 1952).

use fenchel_core::{Entries, Error, Power, Result};
use fenchel_kernels::{Real, Stop, array, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::Cost;
use crate::block::Part;
use crate::objective::{Data, Objective};
use crate::spectral::Spectral;

/// The iterations that a solve is assumed to take. Erring high favours the routes that are sure.
const ASSUMED_ITERATIONS: usize = 30;
/// The most iterations for a partial and for a full reduction of the residual.
const MOST_ITERATIONS: [usize; 2] = [500, 20_000];
/// Random products that estimate the diagonal of an operator that does not show its entries.
const PROBES: usize = 16;
/// Estimates within this ratio of each other differ by chance alone.
const CHANCE_SPREAD: f64 = 100.0;
/// A transform preconditions a system whose diagonal varies less than this, if that removes a
/// condition number large enough to pay for it.
const EVEN_DIAGONAL: f64 = 16.0;
const TRANSFORM_FROM: f64 = 20.0;

#[derive(Default)]
pub(crate) struct Iterative<T: Real> {
    /// The diagonal of each block's normal matrix before its scale; empty for the identity.
    diagonals: Vec<Vec<T>>,
    diagonal: Vec<T>,
    spectral: Option<Spectral<T>>,
    is_transformed: bool,
    residual: Vec<T>,
    direction: Vec<T>,
    product: Vec<T>,
}

impl<T: Real> Iterative<T> {
    pub fn cost(objective: &Objective<T>) -> Cost {
        let (work, size) = (objective.work(), objective.dimension);
        let iterations = ASSUMED_ITERATIONS.min(size + 2);
        let solve = work.saturating_add(6 * size).saturating_mul(2 * iterations);
        Cost { setup: work, factor: work, solve }
    }

    pub fn factor(&mut self, objective: &mut Objective<T>, stop: Stop) -> Result<()> {
        if self.diagonal.is_empty() {
            self.spectral = Spectral::plan(objective, true).map(|(spectral, _)| spectral);
            [self.diagonal, self.residual, self.direction, self.product] =
                [(); 4].map(|()| memory::zeros(objective.dimension));
            self.diagonals = vec![Vec::new(); objective.parts.len()];
        }
        // The blocks that the transform does not cover enter it as a multiple of the identity.
        self.diagonal.fill(T::default());
        self.add_diagonals(objective, false, stop)?;
        let shift = array::sum([&self.diagonal], |[d]| d) / objective.dimension as f64;
        self.add_diagonals(objective, true, stop)?;
        let spread =
            array::max_norm(&self.diagonal) * array::largest([&self.diagonal], |[d]| 1.0 / d);
        let spectral = self.spectral.as_mut().filter(|_| spread <= EVEN_DIAGONAL);
        self.is_transformed =
            spectral.is_some_and(|spectral| spectral.factor(objective, shift) > TRANSFORM_FROM);
        Ok(())
    }

    /// Adds the diagonals of the blocks that the transform has `covered`, or of the others.
    fn add_diagonals(
        &mut self,
        objective: &mut Objective<T>,
        covered: bool,
        stop: Stop,
    ) -> Result<()> {
        let Objective { dimension, parts, rows, .. } = objective;
        for (block, (part, own)) in parts.iter().zip(&mut self.diagonals).enumerate() {
            if self.spectral.as_ref().is_some_and(|spectral| spectral.covers(block)) != covered {
                continue;
            }
            let (rows, scale) = (&mut rows[..part.rows], part.scale);
            let Some(operator) = part.operator() else {
                match &part.weights {
                    Some(weights) => array::add(&mut self.diagonal, scale, weights),
                    None => array::update(&mut self.diagonal, [], move |d, []| d + scale),
                }
                continue;
            };
            let Some(magnitudes) = operator.as_magnitudes().filter(|_| !part.is_hessian) else {
                if own.is_empty() {
                    *own = unweighted_diagonal(part, rows, &mut self.product, stop)?;
                }
                array::add(&mut self.diagonal, scale * part.mean_weight(), own);
                continue;
            };
            if part.is_stale {
                own.resize(*dimension, T::default());
                let weights = part.weights.as_deref().unwrap_or_else(|| {
                    rows.fill(T::from_f64(1.0));
                    rows
                });
                match part.is_adjoint {
                    true => magnitudes.apply_magnitudes(Power::Second, weights, own)?,
                    false => magnitudes.apply_magnitudes_adjoint(Power::Second, weights, own)?,
                }
            }
            array::add(&mut self.diagonal, scale, own);
        }
        Ok(())
    }

    /// Improves x until its residual has shrunk by `reduction`, or is rounding.
    pub fn solve(
        &mut self,
        objective: &mut Objective<T>,
        data: Data<T>,
        x: &mut [T],
        reduction: f64,
        stop: Stop,
    ) -> Result<()> {
        objective.descent(data, Some(x), None, &mut self.residual)?;
        let mut energy = self.precondition();
        let goal = energy * reduction.max(T::EPSILON).powi(2);
        array::copy(&mut self.direction, &self.product);
        let mut size = array::sum([x, &self.diagonal], |[x, d]| d * x * x);
        let (most, mut least) = (MOST_ITERATIONS[usize::from(reduction < 1e-3)], energy);
        for _ in 0..most.min(20 * x.len() + 20) {
            // On a singular system, iterating on rounding makes the residual grow again.
            let is_lost = energy * T::EPSILON > least;
            if energy.is_nan() || energy <= goal.max(T::EPSILON.powi(2) * size) || is_lost {
                break;
            }
            if stop() {
                return Err(Error::Cancelled);
            }
            objective.descent(Data::NONE, Some(&self.direction), None, &mut self.product)?;
            let [curvature, length] = array::sweep(
                [&self.direction, &self.product, &self.diagonal],
                [],
                |[p, q, d], []| [-p * q, d * p * p],
            );
            if curvature.is_nan()
                || curvature <= 16.0 * T::EPSILON.powi(2).max(f64::EPSILON) * length
            {
                break;
            }
            let step = energy / curvature;
            [size] = array::sweep(
                [&self.direction, &self.product, &self.diagonal],
                [x, &mut self.residual],
                move |[p, q, d], [x, r]| {
                    (*x, *r) = (*x + step * p, *r + step * q);
                    [d * *x * *x]
                },
            );
            let before = std::mem::replace(&mut energy, self.precondition());
            let momentum = energy / before;
            array::update(&mut self.direction, [&self.product], move |p, [z]| z + momentum * p);
            least = least.min(energy);
        }
        Ok(())
    }

    /// Writes the preconditioned residual over `product`, and returns its product with the residual.
    fn precondition(&mut self) -> f64 {
        if let Some(spectral) = self.spectral.as_ref().filter(|_| self.is_transformed) {
            array::copy(&mut self.product, &self.residual);
            spectral.solve(&mut self.product);
            return array::dot(&self.residual, &self.product);
        }
        array::sweep([&self.residual, &self.diagonal], [&mut self.product], |[r, d], [z]| {
            *z = if d > 0.0 { r / d } else { 0.0 };
            [r * *z]
        })[0]
    }
}

/// The diagonal of LᵀL or of P, or an estimate of it.
fn unweighted_diagonal<T: Real>(
    part: &Part<T>,
    rows: &mut [T],
    product: &mut [T],
    stop: Stop,
) -> Result<Vec<T>> {
    let mut diagonal = vec![0.0; product.len()];
    let mut add = |i: usize, j: usize, value: f64| diagonal[j] += if i == j { value } else { 0.0 };
    match part.operator().filter(|_| part.is_hessian).and_then(|hessian| hessian.entries()) {
        Some(Entries::Matrix(factor, matrix)) => {
            matrix.visit_entries(|i, j, value| add(i, j, factor * value))
        }
        Some(Entries::Triplets(entries)) => {
            entries.into_iter().for_each(|(i, j, value)| add(i, j, value))
        }
        None => {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
            for _ in 0..PROBES {
                if stop() {
                    return Err(Error::Cancelled);
                }
                rows.fill_with(|| T::from_f64(if rng.random() { 1.0 } else { -1.0 }));
                part.backward(rows, product)?;
                diagonal
                    .iter_mut()
                    .zip(&*product)
                    .for_each(|(d, p)| *d += p.to_f64().powi(2) / PROBES as f64);
            }
            let (most, mean) = (
                array::max_norm(&diagonal),
                fenchel_kernels::vector::sum(&diagonal) / diagonal.len() as f64,
            );
            if diagonal.iter().all(|&d| CHANCE_SPREAD * d >= most) {
                diagonal.fill(mean);
            }
            if part.is_hessian {
                diagonal.iter_mut().for_each(|d| *d = d.sqrt());
            }
        }
    }
    Ok(array::converted(&diagonal))
}
