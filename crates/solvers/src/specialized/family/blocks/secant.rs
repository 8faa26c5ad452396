//! A guess at the Hessian: a simpler form, rescaled and corrected by the last steps as in L-BFGS
//! (Lee, Lim, Wright 2018).
//!
//! H = γ·base + Σ (yyᵀ/yᵀs − bbᵀ/bᵀs), where b is what the terms before make of the step s, and y is
//! the change of the gradient. The image is the base's, and then each term's signed product with δ.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{axpy, dot};
use fenchel_kernels::vectorized;

use super::coupling::Form;

/// The pairs that count, and their terms, which are positive and negative in turn.
pub const MEMORY: usize = 10;
const TERMS: usize = 2 * MEMORY;

/// A step, and the change of the gradient over it.
pub type Pair = [Vec<f64>; 2];

pub struct Secant<'a> {
    base: Box<dyn Form + 'a>,
    outputs: usize,
    /// γ
    scale: f64,
    /// For each variable, its entry in each term's vector.
    terms: Vec<[f64; TERMS]>,
    products: [f64; TERMS],
}

fn sign(term: usize) -> f64 {
    if term.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// Four sums, so that an addition need not wait for the one before.
#[inline(always)]
fn short_dot(a: &[f64; TERMS], b: &[f64; TERMS]) -> f64 {
    let mut sums = [0.0; 4];
    (0..TERMS).for_each(|r| sums[r % 4] += a[r] * b[r]);
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

impl<'a> Secant<'a> {
    pub fn new(base: Box<dyn Form + 'a>, outputs: usize) -> Self {
        Self { base, outputs, scale: 1.0, terms: Vec::new(), products: [0.0; TERMS] }
    }

    fn base_product(&mut self, step: &[f64]) -> Vec<f64> {
        let (outputs, columns, mut product) =
            (self.outputs, step.len() / self.outputs, vec![0.0; step.len()]);
        self.base.load(&vec![0.0; self.base.image_length()], 1.0);
        self.base.shift(0..1, 0..outputs, &step[..outputs]);
        self.base.shift(1..columns, 0..outputs, &step[outputs..]);
        self.base.slopes(0..columns, 0..outputs, &mut product);
        product
    }

    /// The curvature along the newest pair, beside the base's.
    fn rescale(&mut self, pair @ [step, change]: &Pair) {
        let scale = match self.base.inverse_energy(pair) {
            Some(energy) => energy / dot(step, change),
            None => dot(step, change) / dot(step, &self.base_product(step)),
        };
        if scale > 0.0 && scale.is_finite() {
            self.scale = scale;
        }
    }

    fn variables(
        &self,
        columns: Range<usize>,
        outputs: Range<usize>,
    ) -> impl Iterator<Item = usize> + use<> {
        let width = self.outputs;
        columns.flat_map(move |column| outputs.clone().map(move |output| column * width + output))
    }
}

impl Form for Secant<'_> {
    fn retain(&mut self, columns: &[usize]) {
        self.base.retain(columns);
    }

    fn cover(&mut self, features: &[usize], scales: &[f64], watch: &Watch) -> Result<()> {
        self.terms = vec![[0.0; TERMS]; (features.len() + 1) * self.outputs];
        self.base.cover(features, scales, watch)
    }

    fn is_guess(&self) -> bool {
        true
    }

    fn correct(&mut self, pairs: &[Pair]) {
        pairs.last().inspect(|newest| self.rescale(newest));
        let mut vectors: Vec<Vec<f64>> = Vec::new();
        for [step, change] in pairs {
            let mut image: Vec<f64> =
                self.base_product(step).iter().map(|entry| self.scale * entry).collect();
            (0..)
                .zip(&vectors)
                .for_each(|(r, vector)| axpy(sign(r) * dot(vector, step), vector, &mut image));
            let (bend, guess) = (dot(step, change), dot(step, &image));
            // Where the loss is straight or bends down, the guess stays as it was.
            if bend > 1e-8 * guess && guess > 0.0 && bend.is_finite() {
                let normal = |(vector, square): (&Vec<f64>, f64)| {
                    let factor = square.sqrt().recip();
                    vector.iter().map(|entry| factor * entry).collect()
                };
                vectors.extend([(change, bend), (&image, guess)].map(normal));
            }
        }
        for (at, terms) in self.terms.iter_mut().enumerate() {
            *terms = std::array::from_fn(|r| vectors.get(r).map_or(0.0, |vector| vector[at]));
        }
    }

    fn precision(&self) -> f64 {
        1e-11
    }

    fn work(&self) -> usize {
        self.base.work() + 2 * TERMS * self.terms.len() / self.outputs
    }

    fn image_length(&self) -> usize {
        self.base.image_length() + TERMS
    }

    fn load(&mut self, image: &[f64], unit: f64) {
        let (base, products) = image.split_at(image.len() - TERMS);
        self.base.load(base, unit);
        self.products.copy_from_slice(products);
    }

    fn store(&self, image: &mut [f64]) {
        let (base, products) = image.split_at_mut(image.len() - TERMS);
        self.base.store(base);
        products.copy_from_slice(&self.products);
    }

    fn slopes(&mut self, columns: Range<usize>, outputs: Range<usize>, out: &mut [f64]) {
        self.base.slopes(columns.clone(), outputs.clone(), out);
        vectorized!(_ => for (at, out) in self.variables(columns, outputs).zip(out) {
            *out = self.scale * *out + short_dot(&self.terms[at], &self.products);
        });
    }

    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]) {
        self.base.shift(columns.clone(), outputs.clone(), change);
        vectorized!(_ => for (at, change) in self.variables(columns, outputs).zip(change) {
            let terms = &self.terms[at];
            (0..TERMS).for_each(|r| self.products[r] += sign(r) * change * terms[r]);
        });
    }

    fn diagonal(&self, column: usize, output: usize) -> f64 {
        let (base, terms) = (
            self.scale * self.base.diagonal(column, output),
            &self.terms[column * self.outputs + output],
        );
        (base + short_dot(terms, &std::array::from_fn(|r| sign(r) * terms[r]))).max(1e-10 * base)
    }

    /// Of several outputs, that of a matrix which lies above each one's.
    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64> {
        let mut out = self.base.product(columns.clone(), first, x);
        out.iter_mut().for_each(|out| *out *= self.scale);
        for output in 0..self.outputs {
            let (terms_of, mut products) =
                (|column: usize| &self.terms[column * self.outputs + output], [0.0; TERMS]);
            (first..).zip(x).for_each(|(column, &x)| axpy(x, terms_of(column), &mut products));
            products
                .iter_mut()
                .skip(1)
                .step_by(2)
                .for_each(|product| *product *= -f64::from(self.outputs == 1));
            out.iter_mut()
                .zip(columns.clone())
                .for_each(|(out, column)| *out += short_dot(terms_of(column), &products));
        }
        out
    }

    fn energy(&self, step: &[f64], image: &[f64]) -> f64 {
        let (base, products) = image.split_at(image.len() - TERMS);
        self.scale * self.base.energy(step, base)
            + (0..).zip(products).map(|(r, product)| sign(r) * product * product).sum::<f64>()
    }
}
