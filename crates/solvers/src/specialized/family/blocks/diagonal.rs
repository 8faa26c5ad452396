//! The Hessian's diagonal alone, which is all that agents can afford to share of many columns. The
//! image is its product with δ.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{dot, gather, sum};

use super::coupling::Form;
use crate::specialized::family::Family;

pub struct Diagonal<'a> {
    family: Family<'a>,
    weights: Vec<f64>,
    first_factor: f64,
    entries: Vec<f64>,
    image: Vec<f64>,
}

impl<'a> Diagonal<'a> {
    /// Under these `weights` of the rows.
    pub fn new(family: Family<'a>, weights: Vec<f64>, first_factor: f64) -> Self {
        Self { family, weights, first_factor, entries: vec![0.0], image: Vec::new() }
    }
}

impl Form for Diagonal<'_> {
    fn retain(&mut self, columns: &[usize]) {
        self.entries = gather(&self.entries, columns);
    }

    fn cover(&mut self, features: &[usize], scales: &[f64], _: &Watch) -> Result<()> {
        let known = self.entries.len() - 1;
        let mut sums = vec![[0.0; 2]; features.len() - known];
        if !sums.is_empty() {
            let columns = self.family.design.columns();
            columns.with_subset(&features[known..], |columns| {
                columns.weighted_sums(&self.weights, &mut sums)
            });
        }
        self.entries[0] = sum(&self.weights) / self.first_factor.powi(2);
        self.entries.extend(
            sums.iter().zip(&scales[known..]).map(|([_, square], scale)| square * scale * scale),
        );
        let (first, others) = self.entries.split_at_mut(1);
        self.family.peers.sum(&mut [first, &mut others[known..]]);
        Ok(())
    }

    fn precision(&self) -> f64 {
        1e-13
    }

    fn work(&self) -> usize {
        self.entries.len()
    }

    fn image_length(&self) -> usize {
        self.entries.len() * self.family.outputs()
    }

    fn load(&mut self, image: &[f64], _: f64) {
        image.clone_into(&mut self.image);
    }

    fn store(&self, image: &mut [f64]) {
        image.copy_from_slice(&self.image);
    }

    fn slopes(&mut self, columns: Range<usize>, outputs: Range<usize>, out: &mut [f64]) {
        for (column, out) in columns.zip(out.chunks_exact_mut(outputs.len())) {
            out.iter_mut()
                .zip(&self.image[column * self.family.outputs() + outputs.start..])
                .for_each(|(out, slope)| *out = *slope);
        }
    }

    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]) {
        for (column, change) in columns.zip(change.chunks_exact(outputs.len())) {
            let image = &mut self.image[column * self.family.outputs() + outputs.start..];
            image
                .iter_mut()
                .zip(change)
                .for_each(|(slope, change)| *slope += self.entries[column] * change);
        }
    }

    fn diagonal(&self, column: usize, _: usize) -> f64 {
        self.entries[column]
    }

    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64> {
        let entry = |j: usize| Some(self.entries[j] * x.get(j.checked_sub(first)?)?);
        columns.map(|j| entry(j).unwrap_or(0.0)).collect()
    }

    fn energy(&self, step: &[f64], image: &[f64]) -> f64 {
        dot(step, image)
    }
}
