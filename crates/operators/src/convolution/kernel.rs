//! The weights of a convolution, and the structure that makes it fast.

use fenchel_kernels::{Reading, Real, array};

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
        (0..self.shape.len()).all(|axis| self.is_symmetric_along(axis))
    }

    pub fn is_symmetric_along(&self, axis: usize) -> bool {
        self.survives_mirroring(|other| other == axis)
    }

    /// The number of different kernels that mirroring axes can give, or a bound on it.
    pub fn mirror_images(&self) -> usize {
        let uneven = (0..self.shape.len()).filter(|&axis| !self.is_symmetric_along(axis)).count();
        1 << (uneven - usize::from(uneven > 1 && self.survives_mirroring(|_| true)))
    }

    fn survives_mirroring(&self, is_mirrored: impl Fn(usize) -> bool) -> bool {
        let (rounding, strides, size) =
            (self.rounding(), shape::strides(&self.shape), self.weights.len());
        // The partner of a weight whose image lies outside the kernel comes out past the last.
        let partners = shape::sums_over_axes(&self.shape, |axis, index| {
            let mirror = usize::try_from(-2 * self.origin[axis] - index as isize).ok();
            let place = if is_mirrored(axis) { mirror } else { Some(index) };
            place
                .filter(|&place| place < self.shape[axis])
                .map_or(size, |place| place * strides[axis])
        });
        let partner = |j: usize| self.weights.get(j).copied().unwrap_or(0.0);
        self.weights.iter().zip(partners).all(|(weight, j)| (weight - partner(j)).abs() <= rounding)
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

/// `psf` and its shape, less a border whose weights together are below rounding. The centre stays.
pub fn trimmed<T: Real>(psf: &[T], shape: &[usize]) -> (Vec<f64>, Vec<usize>) {
    let negligible = f64::EPSILON * array::max_norm(psf) / psf.len() as f64;
    let (strides, mut radii) = (shape::strides(shape), vec![0; shape.len()]);
    for (j, _) in psf.iter().enumerate().filter(|(_, weight)| weight.to_f64().abs() > negligible) {
        for (axis, radius) in radii.iter_mut().enumerate() {
            *radius = (j / strides[axis] % shape[axis]).abs_diff(shape[axis] / 2).max(*radius);
        }
    }
    let kept: Vec<usize> =
        radii.iter().zip(shape).map(|(r, &length)| length.min(2 * r + 1)).collect();
    let places = shape::sums_over_axes(&kept, |a, i| (shape[a] / 2 - radii[a] + i) * strides[a]);
    (places.into_iter().map(|j| psf[j].to_f64()).collect(), kept)
}
