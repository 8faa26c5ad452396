//! The weights of a convolution, and the structure that makes it fast.

use fenchel_kernels::{Reading, array};

use crate::shape;

/// The sum outᵢ = Σⱼ weightsⱼ·x\[i + j + origin\], with an index for each axis.
#[derive(Clone)]
pub struct Kernel {
    pub shape: Vec<usize>,
    pub origin: Vec<isize>,
    pub weights: Vec<f64>,
    /// The precision that the weights were given in.
    epsilon: f64,
}

impl Kernel {
    /// That of a convolution whose centre is entry ⌊length/2⌋ of each axis of `psf`.
    pub fn convolving(psf: Vec<f64>, shape: &[usize], epsilon: f64) -> Self {
        let origin = shape.iter().map(|&length| -((length / 2) as isize)).collect();
        Self { shape: shape.into(), origin, weights: psf, epsilon }.flipped()
    }

    /// That of the adjoint, on an unbounded array.
    pub fn flipped(&self) -> Self {
        let ends = self
            .origin
            .iter()
            .zip(&self.shape)
            .map(|(origin, &length)| 1 - origin - length as isize);
        let weights = self.weights.iter().rev().copied().collect();
        Self { origin: ends.collect(), weights, ..self.clone() }
    }

    /// With this function of each weight.
    pub fn read(&self, reading: Reading) -> Self {
        Self {
            weights: self.weights.iter().map(|&weight| reading.of(weight)).collect(),
            ..self.clone()
        }
    }

    /// Weights that differ by less than this differ by rounding.
    fn rounding(&self) -> f64 {
        8.0 * self.epsilon * array::max_norm(&self.weights)
    }

    /// The places and weights that are not zero, where `place` adds up over the axes.
    pub fn taps(&self, place: impl Fn(usize, usize) -> usize) -> Vec<(usize, f64)> {
        let places = shape::sums_over_axes(&self.shape, place).into_iter();
        places.zip(self.weights.iter().copied()).filter(|&(_, weight)| weight != 0.0).collect()
    }

    /// Whether mirroring any one axis about the output's position changes nothing.
    pub fn is_symmetric(&self) -> bool {
        let rounding = self.rounding();
        shape::strides(&self.shape).into_iter().enumerate().all(|(axis, stride)| {
            let length = self.shape[axis];
            self.weights.iter().enumerate().all(|(j, weight)| {
                let index = j / stride % length;
                let mirror = usize::try_from(-2 * self.origin[axis] - index as isize).ok();
                let partner = mirror
                    .filter(|&mirror| mirror < length)
                    .map(|mirror| j - index * stride + mirror * stride);
                (weight - partner.map_or(0.0, |j| self.weights[j])).abs() <= rounding
            })
        })
    }

    /// A line of weights for each axis, if the kernel is their outer product.
    pub fn factors(&self) -> Option<Vec<Vec<f64>>> {
        let (largest, rounding) = (array::max_norm(&self.weights), self.rounding());
        let pivot =
            self.weights.iter().position(|weight| weight.abs() == largest && largest > 0.0)?;
        let strides = shape::strides(&self.shape);
        let line = |(axis, (&length, &stride)): (usize, (&usize, &usize))| -> Vec<f64> {
            let start = pivot - pivot / stride % length * stride;
            let unit = if axis == 0 { 1.0 } else { self.weights[pivot] };
            (0..length).map(|j| self.weights[start + j * stride] / unit).collect()
        };
        let lines: Vec<Vec<f64>> = self.shape.iter().zip(&strides).enumerate().map(line).collect();
        let matches = self.weights.iter().enumerate().all(|(j, weight)| {
            let factors =
                lines.iter().zip(&strides).map(|(line, stride)| line[j / stride % line.len()]);
            (factors.product::<f64>() - weight).abs() <= rounding
        });
        matches.then_some(lines)
    }
}
