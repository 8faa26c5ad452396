//! The Hessian as a copy of the weighted columns, in single precision. A model's gradient is exact
//! where it starts, so that rounding only limits what one model can gain.
//!
//! The image is the weighted Xδ, one output after another. If the outputs have shares, their mean
//! comes last, and it stays in double precision, since it nearly cancels the likeliest output.

use std::ops::Range;

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::vector::{dot, gather};
use fenchel_kernels::{Panel, array};

use super::coupling::Form;
use crate::specialized::family::Family;
use crate::specialized::family::curvature::Curvature;

pub struct Data<'a> {
    family: Family<'a>,
    /// The roots of the rows' curvatures; the features of the columns after the first; their scales.
    roots: Vec<f64>,
    features: Vec<usize>,
    scales: Vec<f64>,
    /// The first column, and those after `skipped` others: a `page` at a time if they do not all fit.
    panel: Panel,
    skipped: usize,
    page: usize,
    work: usize,
    image: Image,
    /// Room for a small operand, and a vector over the rows that is zero between uses.
    small: Vec<f32>,
    zeros: Vec<f32>,
}

enum Image {
    /// In multiples of `unit`.
    Single { image: Vec<f32>, unit: f64 },
    /// With each output's shares after the last's.
    Shared { image: Vec<f64>, shares: Vec<f64> },
}

impl<'a> Data<'a> {
    pub fn new(family: Family<'a>, curvature: &Curvature, first_factor: f64) -> Result<Self> {
        let (rows, outputs, is_sparse) =
            (family.rows(), family.outputs(), family.design.matrix().is_sparse());
        if is_sparse && rows > Panel::MOST_SPARSE_ROWS {
            return Err(Error::invalid(
                "X",
                format!(
                    "has more than {} sparse rows, the most for this model",
                    Panel::MOST_SPARSE_ROWS
                ),
            ));
        }
        // Subnormal numbers are slow, and such rows count for nothing.
        let least = 1e-24 * curvature.total() / rows as f64;
        let roots: Vec<f64> =
            curvature.rows.iter().map(|&d| if d > least { d.sqrt() } else { 0.0 }).collect();
        let first: Vec<f64> = roots.iter().map(|root| root / first_factor).collect();
        let image = match &curvature.shares {
            Some(shares) => {
                let shares = (0..outputs)
                    .flat_map(|k| shares[k..].iter().step_by(outputs).copied())
                    .collect();
                Image::Shared { image: Vec::new(), shares }
            }
            None => Image::Single { image: vec![0.0; rows * outputs], unit: 1.0 },
        };
        Ok(Self {
            family,
            roots,
            features: Vec::new(),
            scales: Vec::new(),
            panel: Panel::new(&first, is_sparse),
            skipped: 0,
            page: if is_sparse { usize::MAX } else { (family.spare_bytes / (4 * rows)).max(16) },
            work: 0,
            image,
            small: Vec::new(),
            zeros: vec![0.0; rows],
        })
    }

    /// The places in the panel of columns that have been visited.
    #[inline]
    fn places(&self, columns: Range<usize>) -> Range<usize> {
        if columns.start == 0 {
            columns
        } else {
            columns.start - self.skipped..columns.end - self.skipped
        }
    }
}

impl Form for Data<'_> {
    fn retain(&mut self, columns: &[usize]) {
        let is_whole = self.skipped == 0 && self.panel.count() > self.features.len();
        self.panel.retain(if is_whole { columns } else { &[0] });
        let kept: Vec<usize> = columns[1..].iter().map(|column| column - 1).collect();
        (self.features, self.scales, self.skipped) =
            (gather(&self.features, &kept), gather(&self.scales, &kept), 0);
    }

    fn cover(&mut self, features: &[usize], scales: &[f64], _: &Watch) -> Result<()> {
        (self.features, self.scales) = (features.to_vec(), scales.to_vec());
        self.work = self.family.design.columns().with_subset(features, |columns| columns.work())
            / 2
            + self.roots.len();
        Ok(())
    }

    #[inline]
    fn visit(&mut self, columns: &Range<usize>) {
        let (held, places) = (
            self.skipped..self.skipped + self.panel.count() - 1,
            columns.start.saturating_sub(1)..columns.end - 1,
        );
        if places.is_empty() || (held.start <= places.start && places.end <= held.end) {
            return;
        }
        let extends = held.start == 0 && !self.is_paged();
        if !extends {
            self.panel.retain(&[0]);
            self.skipped = if self.is_paged() { places.start } else { 0 };
        }
        let start = if extends { held.end } else { self.skipped };
        let loaded =
            start..start.saturating_add(self.page).max(places.end).min(self.features.len());
        let (features, scales) = (&self.features[loaded.clone()], &self.scales[loaded]);
        self.family
            .design
            .columns()
            .with_subset(features, |columns| self.panel.append(columns, &self.roots, scales));
    }

    fn is_paged(&self) -> bool {
        self.page < self.features.len()
    }

    fn precision(&self) -> f64 {
        if matches!(self.image, Image::Single { .. }) { 1e-6 } else { 1e-12 }
    }

    fn work(&self) -> usize {
        self.work
    }

    fn image_length(&self) -> usize {
        self.roots.len()
            * (self.family.outputs() + usize::from(matches!(self.image, Image::Shared { .. })))
    }

    fn load(&mut self, given: &[f64], size: f64) {
        match &mut self.image {
            Image::Single { image, unit } => {
                *unit = size;
                image
                    .iter_mut()
                    .zip(given)
                    .for_each(|(own, given)| *own = (given * size.recip()) as f32);
            }
            Image::Shared { image, .. } => given.clone_into(image),
        }
    }

    fn store(&self, out: &mut [f64]) {
        match &self.image {
            Image::Single { image, unit } => {
                out.iter_mut().zip(image).for_each(|(out, &own)| *out = unit * f64::from(own))
            }
            Image::Shared { image, .. } => out.copy_from_slice(image),
        }
    }

    fn slopes(&mut self, columns: Range<usize>, outputs: Range<usize>, out: &mut [f64]) {
        let (places, rows) = (self.places(columns), self.roots.len());
        match &self.image {
            Image::Single { image, unit } => {
                self.small.resize(out.len(), 0.0);
                self.panel.correlate(
                    places,
                    (&image[outputs.start * rows..], rows),
                    &mut self.small,
                );
                out.iter_mut()
                    .zip(&self.small)
                    .for_each(|(out, &own)| *out = unit * f64::from(own));
            }
            Image::Shared { image, shares } => {
                for ((place, k), out) in
                    places.flat_map(|place| outputs.clone().map(move |k| (place, k))).zip(out)
                {
                    let vectors = [&shares[k * rows..], &image[k * rows..], &image[shares.len()..]];
                    *out = self.panel.sum(
                        place,
                        vectors,
                        #[inline(always)]
                        |x, [p, z, mean]| x * p * (z - mean),
                    );
                }
            }
        }
    }

    fn shift(&mut self, columns: Range<usize>, outputs: Range<usize>, change: &[f64]) {
        let (places, rows) = (self.places(columns), self.roots.len());
        match &mut self.image {
            Image::Single { image, unit } => {
                let inverse = unit.recip();
                self.small.clear();
                self.small.extend(change.iter().map(|change| (change * inverse) as f32));
                self.panel.add(places, &self.small, (&mut image[outputs.start * rows..], rows));
            }
            Image::Shared { image, shares } => {
                let ((image, mean), entries) = (
                    image.split_at_mut(shares.len()),
                    places.flat_map(|place| outputs.clone().map(move |k| (place, k))),
                );
                for ((place, k), &change) in
                    entries.zip(change).filter(|(_, change)| **change != 0.0)
                {
                    self.panel.add_twice(
                        place,
                        change,
                        &mut image[k * rows..],
                        &shares[k * rows..],
                        mean,
                    );
                }
            }
        }
    }

    fn diagonal(&self, column: usize, output: usize) -> f64 {
        let place = self.places(column..column + 1).start;
        match &self.image {
            Image::Single { .. } => self.panel.sum(
                place,
                [],
                #[inline(always)]
                |x, []| x * x,
            ),
            Image::Shared { shares, .. } => {
                let shares = &shares[output * self.roots.len()..];
                self.panel.sum(
                    place,
                    [shares],
                    #[inline(always)]
                    |x, [p]| x * x * p * (1.0 + f64::EPSILON - p),
                )
            }
        }
    }

    fn product(&mut self, columns: Range<usize>, first: usize, x: &[f64]) -> Vec<f64> {
        let (from, rows, mut out) =
            (self.places(first..first + x.len()), self.roots.len(), vec![0.0; columns.len()]);
        let size = x.iter().fold(f64::MIN_POSITIVE, |size, x| size.max(x.abs()));
        let x: Vec<f32> = x.iter().map(|x| (x / size) as f32).collect();
        self.panel.add(from.clone(), &x, (&mut self.zeros, rows));
        self.panel.correlate(self.places(columns), (&self.zeros, rows), &mut out);
        match x[..] {
            [x] if self.family.design.matrix().is_sparse() => {
                self.panel.add(from, &[-x], (&mut self.zeros, rows))
            }
            _ => self.zeros.fill(0.0),
        }
        out.into_iter().map(|product| size * f64::from(product)).collect()
    }

    fn energy(&self, _: &[f64], image: &[f64]) -> f64 {
        let Image::Shared { shares, .. } = &self.image else {
            return dot(image, image);
        };
        let (image, mean) = image.split_at(shares.len());
        let pairs = image.chunks(mean.len()).zip(shares.chunks(mean.len()));
        pairs
            .map(|(z, p)| array::sum([z, p, mean], |[z, p, mean]| p * (z - mean) * (z - mean)))
            .sum()
    }
}
