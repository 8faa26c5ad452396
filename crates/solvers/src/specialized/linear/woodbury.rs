//! The inverse of Λ + X̄ᵀDX̄ for wide data, through a factor with one row for each sample.
//!
//! With B = D^½X̄, it is Λ⁻¹ − Λ⁻¹Bᵀ(I + BΛ⁻¹Bᵀ)⁻¹BΛ⁻¹. The difference can cancel, so it serves
//! as a preconditioner, not as the solve itself.

use fenchel_core::Watch;
use fenchel_kernels::vector::{axpy, dot, map_columns, sum};
use fenchel_kernels::{Cholesky, Columns, Square};

use super::face_newton::factor_work;

/// XΛ⁻¹Xᵀ up to a factor. It outlives changes in D and in the penalty's strength.
#[derive(Default)]
pub struct RowGram {
    products: Square,
    /// The Λ⁻¹ that it was formed with.
    inverse_curvatures: Vec<f64>,
}

pub struct Woodbury {
    factor: Cholesky,
    roots: Vec<f64>,
    /// D^½1 at unit length, which centring projects out; zero without an intercept.
    constant: Vec<f64>,
    inverse_curvatures: Vec<f64>,
}

impl RowGram {
    /// The entry of Λ⁻¹ for a column of this `norm` whose penalty has this `curvature`. A free
    /// column gets a faint one, which the iterations then take out again.
    pub fn inverse_curvature(curvature: f64, norm: f64) -> f64 {
        if norm > 0.0 { curvature.max(1e-9 * norm * norm).recip() } else { 0.0 }
    }

    /// The factor on `products` for these Λ⁻¹, if they are proportional to its own.
    fn factor_for(&self, inverse_curvatures: &[f64]) -> Option<f64> {
        let factor = sum(inverse_curvatures) / sum(&self.inverse_curvatures);
        let mut pairs = inverse_curvatures.iter().zip(&self.inverse_curvatures);
        (pairs.len() == inverse_curvatures.len()
            && pairs.all(|(new, old)| (new - factor * old).abs() <= 1e-12 * new))
        .then_some(factor)
    }

    /// The work of [`Self::invert`].
    pub fn work(&self, columns: Columns, inverse_curvatures: &[f64]) -> usize {
        let rows = columns.matrix().rows();
        let forming =
            if self.factor_for(inverse_curvatures).is_some() { 0 } else { columns.row_gram_work() };
        forming + factor_work(0, rows)
    }

    /// The inverse for these Λ⁻¹ and D, unless it is interrupted or rounding defeats it.
    pub fn invert(
        &mut self,
        columns: Columns,
        inverse_curvatures: Vec<f64>,
        curvatures: &[f64],
        intercept: bool,
        watch: &Watch,
    ) -> Option<Woodbury> {
        let stop = || watch.should_stop();
        let scale = match self.factor_for(&inverse_curvatures) {
            Some(scale) => scale,
            None => {
                *self = Self::default();
                *self = Self {
                    products: columns.row_gram(&inverse_curvatures, &stop).ok()?,
                    inverse_curvatures: inverse_curvatures.clone(),
                };
                1.0
            }
        };
        let roots: Vec<f64> = curvatures.iter().map(|d| d.sqrt()).collect();
        let length = if intercept { sum(curvatures).sqrt() } else { f64::INFINITY };
        let constant: Vec<f64> = roots.iter().map(|root| root / length).collect();

        // With A = D^½XΛ⁻¹XᵀD^½ and c the constant, (I − ccᵀ)A(I − ccᵀ) = A − cvᵀ − vcᵀ.
        let mut v = vec![0.0; roots.len()];
        self.products.add_product(
            &curvatures.iter().map(|d| scale * d / length).collect::<Vec<_>>(),
            &mut v,
        );
        v.iter_mut().zip(&roots).for_each(|(v, root)| *v *= root);
        axpy(-0.5 * dot(&constant, &v), &constant, &mut v);
        let row = |i: usize, out: &mut [f64]| {
            for (j, (out, product)) in out.iter_mut().zip(self.products.column(i)).enumerate() {
                *out =
                    scale * roots[i] * roots[j] * product - constant[i] * v[j] - v[i] * constant[j];
            }
            out[i] += 1.0;
        };
        let mut factor = Cholesky::default();
        factor.extend(roots.len(), row, &stop).ok()?;
        Some(Woodbury { factor, roots, constant, inverse_curvatures })
    }
}

impl Woodbury {
    /// V ← (Λ + X̄ᵀDX̄)⁻¹V, for a row-major V with `width` columns.
    pub fn apply(&self, columns: Columns, v: &mut [f64], width: usize) {
        let ease = |v: &mut [f64]| {
            for (row, inverse) in v.chunks_mut(width).zip(&self.inverse_curvatures) {
                row.iter_mut().for_each(|entry| *entry *= inverse);
            }
        };
        let (mut pulled, mut z) = (v.to_vec(), vec![0.0; self.roots.len() * width]);
        ease(&mut pulled);
        columns.multiply_wide(&pulled, width, &mut z);
        let weigh = |z: &mut [f64]| z.iter_mut().zip(&self.roots).for_each(|(z, root)| *z *= root);
        let centre = |z: &mut [f64]| axpy(-dot(&self.constant, z), &self.constant, z);
        map_columns(&mut z, width, self.roots.len().pow(2), |_, z| {
            weigh(z);
            centre(z);
            self.factor.solve(z);
            centre(z);
            weigh(z);
        });
        columns.correlate_wide(&z, width, &mut pulled);
        axpy(-1.0, &pulled, v);
        ease(v);
    }
}
