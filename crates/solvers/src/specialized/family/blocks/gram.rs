//! The Hessian as a matrix, so that a step never touches the data. The image is Hδ, one output
//! after another.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::vector::{axpy, gather};
use fenchel_kernels::{Square, WeightedRows};

use super::coupling::Form;
use crate::specialized::family::Family;

pub struct Gram<'a> {
    family: Family<'a>,
    rows: WeightedRows,
    /// The weight of all agents' rows.
    total: f64,
    /// Of the columns after the first; their products with that; and its factor.
    matrix: Square,
    sums: Vec<f64>,
    first_factor: f64,
    image: Vec<f64>,
    changes: Vec<f64>,
}

impl<'a> Gram<'a> {
    /// Under these `weights` of the rows.
    pub fn new(family: Family<'a>, weights: &[f64], first_factor: f64) -> Self {
        let (rows, matrix) = (WeightedRows::new(weights), Square::default());
        Self {
            family,
            total: rows.total(),
            rows,
            matrix,
            sums: Vec::new(),
            first_factor,
            image: Vec::new(),
            changes: Vec::new(),
        }
    }

    fn length(&self) -> usize {
        self.sums.len() + 1
    }
}

impl Form for Gram<'_> {
    fn retain(&mut self, columns: &[usize]) {
        let kept: Vec<usize> = columns[1..].iter().map(|column| column - 1).collect();
        self.matrix.retain(&kept);
        self.sums = gather(&self.sums, &kept);
    }

    fn cover(&mut self, features: &[usize], scales: &[f64], watch: &Watch) -> Result<()> {
        let (known, stop) = (self.sums.len(), || watch.should_stop());
        (self.total, _) = self.family.design.columns().with_subset(features, |columns| {
            self.family.peers.extend_gram(
                (columns, &self.rows),
                &mut self.matrix,
                &mut self.sums,
                &stop,
            )
        })?;
        for (j, scale) in scales.iter().enumerate() {
            let first = if j < known { known } else { 0 };
            self.matrix.column_mut(j)[first..]
                .iter_mut()
                .zip(&scales[first..])
                .for_each(|(entry, other)| *entry = *entry * scale * other);
        }
        self.sums[known..]
            .iter_mut()
            .zip(&scales[known..])
            .for_each(|(sum, scale)| *sum *= scale / self.first_factor);
        Ok(())
    }

    fn precision(&self) -> f64 {
        1e-13
    }

    fn work(&self) -> usize {
        self.length().pow(2) / 2
    }

    fn image_length(&self) -> usize {
        self.length() * self.family.outputs()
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
                .zip(outputs.clone())
                .for_each(|(out, k)| *out = self.image[k * self.length() + column]);
        }
    }

    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]) {
        let (length, corner) = (self.length(), self.diagonal(0, 0));
        for (k, image) in
            self.image.chunks_exact_mut(length).skip(outputs.start).take(outputs.len()).enumerate()
        {
            if columns.start == 0 {
                image[0] += change[k] * corner;
                axpy(change[k], &self.sums, &mut image[1..]);
                continue;
            }
            self.changes.clear();
            self.changes.extend(change[k..].iter().step_by(outputs.len()));
            image[0] += self
                .changes
                .iter()
                .zip(&self.sums[columns.start - 1..])
                .map(|(change, sum)| change * sum)
                .sum::<f64>();
            self.matrix.add_columns(columns.start - 1, &self.changes, &mut image[1..]);
        }
    }

    fn diagonal(&self, column: usize, _: usize) -> f64 {
        match column {
            0 => self.total / self.first_factor.powi(2),
            _ => self.matrix.column(column - 1)[column - 1],
        }
    }

    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; columns.len()];
        (first - 1..).zip(x).for_each(|(j, &x)| {
            axpy(x, &self.matrix.column(j)[columns.start - 1..columns.end - 1], &mut out)
        });
        out
    }

    fn energy(&self, step: &[f64], image: &[f64]) -> f64 {
        let of_output = |(k, image): (usize, &[f64])| -> f64 {
            step[k..].iter().step_by(self.family.outputs()).zip(image).map(|(a, b)| a * b).sum()
        };
        image.chunks(self.length()).enumerate().map(of_output).sum()
    }
}
