//! The Hessian as it would be if the columns were uncorrelated: the diagonal of their variances, plus
//! the outer product of their means. Agents can afford to share that of any number of columns, and it
//! has the one large eigenvalue of positive data, such as counts of words.
//!
//! The image is δ, and then its product with the means for each output.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{dot, gather, sum};

use super::coupling::Form;
use crate::specialized::family::Family;

/// The least share of its mean square that a column is taken to vary by.
const LEAST_VARIANCE: f64 = 1e-6;

pub struct Uncorrelated<'a> {
    family: Family<'a>,
    weights: Vec<f64>,
    first_factor: f64,
    /// Times the total weight, and times its root.
    variances: Vec<f64>,
    means: Vec<f64>,
    step: Vec<f64>,
    products: Vec<f64>,
}

impl<'a> Uncorrelated<'a> {
    /// Under these `weights` of the rows.
    pub fn new(family: Family<'a>, weights: Vec<f64>, first_factor: f64) -> Self {
        let ([variances, means], [step, products]) = ([vec![0.0], vec![0.0]], Default::default());
        Self { family, weights, first_factor, variances, means, step, products }
    }
}

impl Form for Uncorrelated<'_> {
    fn retain(&mut self, columns: &[usize]) {
        (self.variances, self.means) =
            (gather(&self.variances, columns), gather(&self.means, columns));
    }

    fn cover(&mut self, features: &[usize], scales: &[f64], _: &Watch) -> Result<()> {
        let known = self.means.len() - 1;
        let (mut sums, mut total) = (vec![[0.0; 2]; features.len() - known], [sum(&self.weights)]);
        if !sums.is_empty() {
            let columns = self.family.design.columns();
            columns.with_subset(&features[known..], |columns| {
                columns.weighted_sums(&self.weights, &mut sums)
            });
        }
        self.family.peers.sum(&mut [sums.as_flattened_mut(), &mut total]);
        let root = total[0].sqrt().max(f64::MIN_POSITIVE);
        let split = |[first, second]: [f64; 2], scale: f64| {
            let (mean, square) = (scale * first / root, scale * second * scale);
            ((square - mean * mean).max(LEAST_VARIANCE * square), mean)
        };
        (self.variances[0], self.means[0]) = split([total[0]; 2], self.first_factor.recip());
        for (variance, mean) in
            sums.into_iter().zip(&scales[known..]).map(|(sums, &scale)| split(sums, scale))
        {
            self.variances.push(variance);
            self.means.push(mean);
        }
        Ok(())
    }

    /// By the formula of Sherman and Morrison.
    fn inverse_energy(&self, [step, change]: &[Vec<f64>; 2]) -> Option<f64> {
        let outputs = self.family.outputs();
        let of_output = |k: usize| {
            let (mut plain, mut mixed, mut spread) = (0.0, 0.0, 1.0);
            for j in (0..self.means.len()).filter(|&j| step[j * outputs + k] != 0.0) {
                let (y, mean, inverse) =
                    (change[j * outputs + k], self.means[j], self.variances[j].recip());
                plain += y * y * inverse;
                mixed += y * mean * inverse;
                spread += mean * mean * inverse;
            }
            plain - mixed * mixed / spread
        };
        Some((0..outputs).map(of_output).sum())
    }

    fn precision(&self) -> f64 {
        1e-13
    }

    fn work(&self) -> usize {
        self.means.len()
    }

    fn image_length(&self) -> usize {
        (self.means.len() + 1) * self.family.outputs()
    }

    fn load(&mut self, image: &[f64], _: f64) {
        let (step, products) = image.split_at(image.len() - self.family.outputs());
        step.clone_into(&mut self.step);
        products.clone_into(&mut self.products);
    }

    fn store(&self, image: &mut [f64]) {
        let (step, products) = image.split_at_mut(self.step.len());
        step.copy_from_slice(&self.step);
        products.copy_from_slice(&self.products);
    }

    fn slopes(&mut self, columns: Range<usize>, outputs: Range<usize>, out: &mut [f64]) {
        let (width, mut out) = (self.products.len(), out.iter_mut());
        for j in columns {
            for (k, out) in outputs.clone().zip(&mut out) {
                *out =
                    self.variances[j] * self.step[j * width + k] + self.means[j] * self.products[k];
            }
        }
    }

    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]) {
        let (width, mut changes) = (self.products.len(), change.iter());
        for j in columns {
            for (k, change) in outputs.clone().zip(&mut changes) {
                self.step[j * width + k] += change;
                self.products[k] += self.means[j] * change;
            }
        }
    }

    fn diagonal(&self, column: usize, _: usize) -> f64 {
        self.variances[column] + self.means[column].powi(2)
    }

    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64> {
        let along = dot(&self.means[first..][..x.len()], x);
        let own = |j: usize| Some(self.variances[j] * x.get(j.checked_sub(first)?)?);
        columns.map(|j| own(j).unwrap_or(0.0) + self.means[j] * along).collect()
    }

    fn energy(&self, step: &[f64], image: &[f64]) -> f64 {
        let (rows, products) = (step.chunks(self.family.outputs()), &image[step.len()..]);
        let squares = rows
            .zip(&self.variances)
            .map(|(row, variance)| variance * row.iter().map(|t| t * t).sum::<f64>());
        squares.sum::<f64>() + dot(products, products)
    }
}
