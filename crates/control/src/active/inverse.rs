//! W with WWᵀ = M⁻¹, kept current while rows and columns of M come and go.
//!
//! Unlike a triangular solve, a product with W has no chain of dependent operations, and at these
//! sizes such a chain would be the whole cost.

use fenchel_kernels::vectorized;

use crate::dense::{LANES, aim, axpy, dot, padded};

/// Vectors have the padded capacity as their length.
pub struct InverseRoot {
    size: usize,
    stride: usize,
    /// Columns are padded with zeros.
    values: Vec<f64>,
    reflector: Vec<f64>,
    image: Vec<f64>,
}

impl InverseRoot {
    pub fn new(capacity: usize) -> Self {
        // An odd count of cache lines keeps the columns out of one cache set.
        let stride = (capacity.div_ceil(8) | 1) * 8;
        // Not zeros, whose pages would be mapped in the middle of a step.
        let values = vec![f64::NAN; stride * capacity];
        Self { size: 0, stride, values, reflector: vec![0.0; stride], image: vec![0.0; stride] }
    }

    pub fn clear(&mut self) {
        self.size = 0;
    }

    /// x ← M⁻¹b. Returns bᵀx.
    pub fn solve(&self, b: &mut [f64], x: &mut [f64]) -> f64 {
        let length = padded(self.size);
        b[self.size..length].fill(0.0);
        x[..length].fill(0.0);
        vectorized!(simd => {
            let mut total = 0.0;
            for j in 0..self.size {
                let column = &self.values[j * self.stride..][..length];
                let along = dot(simd, column, b);
                axpy(simd, along, column, x);
                total += along * along;
            }
            total
        })
    }

    /// Borders M with a column b and a corner c, given x = M⁻¹b and `pivot` = c − bᵀx.
    pub fn push(&mut self, x: &[f64], pivot: f64) {
        let (size, scale) = (self.size, 1.0 / pivot.sqrt());
        if size.is_multiple_of(LANES) {
            (0..size).for_each(|j| self.values[j * self.stride + size..][..LANES].fill(0.0));
        }
        let column = &mut self.values[size * self.stride..][..padded(size + 1)];
        column.iter_mut().zip(&x[..size]).for_each(|(entry, x)| *entry = -scale * x);
        column[size..].fill(0.0);
        column[size] = scale;
        self.size += 1;
    }

    /// Deletes a row and column of M, whose last ones take their place.
    pub fn swap_remove(&mut self, row: usize) {
        let (last, length, stride) = (self.size - 1, padded(self.size), self.stride);
        let (reflector, image) = (&mut self.reflector[..length], &mut self.image[..length]);
        reflector.fill(0.0);
        image.fill(0.0);
        (0..=last).for_each(|j| reflector[j] = self.values[j * stride + row]);
        // A reflection gathers the row in the last column, which then holds all that it adds.
        vectorized!(simd => {
            let (_, factor) = aim(simd, reflector, last).unwrap_or_default();
            for (j, &entry) in reflector[..=last].iter().enumerate() {
                axpy(simd, factor * entry, &self.values[j * stride..][..length], image);
            }
            for (j, &entry) in reflector[..last].iter().enumerate() {
                let column = &mut self.values[j * stride..][..length];
                axpy(simd, entry, image, column);
                column[row] = column[last];
                column[last] = 0.0;
            }
        });
        self.size = last;
    }
}
