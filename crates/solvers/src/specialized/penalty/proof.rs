//! The penalty's share of a certificate.
//!
//! Each takes the point v, the pull u = −Xᵀθ on it, and the size of each position's column.

use fenchel_core::Result;
use fenchel_kernels::vector::dot;

use super::{Regularizer, Shape};

impl Regularizer<'_> {
    /// Whether a duality gap can close under it.
    pub(crate) fn has_gap(&self) -> bool {
        match self.shape {
            Shape::Whole { function, .. } => {
                self.is_convex()
                    && function.properties().coercive
                    && function.as_conjugate().is_some()
            }
            _ => self.is_convex(),
        }
    }

    /// Whether the pull on a block must vanish at the optimum, and no scaling can make it.
    pub(crate) fn is_free(&self, block: usize, v: &[f64]) -> bool {
        self.norms(block).is_some_and(|norms| {
            norms.vanishes() && !(norms.positive && v[self.entries(block)].contains(&0.0))
        })
    }

    /// The pull on the whole function without its factor, and less what the signs take up.
    fn whole_pull(&self, u: &[f64], factor: f64) -> Vec<f64> {
        u.iter().map(|u| if self.is_positive() { u.max(0.0) } else { *u } / factor).collect()
    }

    pub(super) fn whole_gauge(&self, u: &[f64]) -> Result<f64> {
        match self.shape {
            Shape::Whole { function, factor, .. } => function
                .as_conjugate()
                .map_or(Ok(f64::INFINITY), |dual| dual.gauge(&self.whole_pull(u, factor))),
            _ => Ok(0.0),
        }
    }

    /// The least, over two multiples t of θ, of g(v) + g*(tu) − t·uᵀv + `loss_gap`(t). The pull on a
    /// column of unit size is known only to within `rounding`.
    pub(crate) fn gap(
        &self,
        (v, u): (&[f64], &[f64]),
        sizes: &[f64],
        rounding: f64,
        loss_gap: impl Fn(f64) -> f64,
    ) -> Result<f64> {
        let mut trusted = u.to_vec();
        for (row, &size) in trusted.chunks_mut(self.outputs).zip(sizes) {
            // A column without size is seen by no row that has weight.
            let error = if size > 0.0 { rounding * size } else { f64::INFINITY };
            row.iter_mut().for_each(|u| *u -= u.clamp(-error, error));
        }
        // All other blocks have a bracket of zero.
        let blocks: Vec<_> = (self
            .blocks()
            .filter_map(|block| Some((self.norms(block)?, self.entries(block)))))
        .filter(|(norms, at)| {
            v[at.clone()].iter().any(|&t| t != 0.0) || norms.excess(&trusted[at.clone()]) > 0.0
        })
        .collect();
        let (mut finite, mut flat) =
            (self.whole_gauge(&trusted[..self.coupled])?.max(1.0), 1.0_f64);
        for (norms, at) in &blocks {
            let gauge = if norms.l2 > 0.0 { &mut flat } else { &mut finite };
            if gauge.is_finite() {
                *gauge = gauge.max(norms.gauge(&trusted[at.clone()]));
            }
        }
        let penalty_gap = |scale: f64| -> Result<f64> {
            let [scaled, given] =
                [&trusted, u].map(|u| u.iter().map(|u| scale * u).collect::<Vec<f64>>());
            let brackets = blocks.iter().map(|(norms, at)| {
                let (v, value) = (&v[at.clone()], norms.value(&v[at.clone()]));
                let bracket = |u: &[f64]| {
                    (value + norms.conjugate(&u[at.clone()])
                        - v.iter().zip(&u[at.clone()]).map(|(v, u)| v * u).sum::<f64>())
                    .abs()
                };
                bracket(&given).min(bracket(&scaled))
            });
            let (v, u) = (&v[..self.coupled], &u[..self.coupled]);
            let conjugate = match self.shape {
                Shape::Whole { function, factor, .. } => match function.as_conjugate() {
                    Some(dual) => {
                        factor
                            * dual.conjugate(&self.whole_pull(&scaled[..self.coupled], factor))?
                    }
                    None => f64::INFINITY,
                },
                _ => 0.0,
            };
            Ok(brackets.sum::<f64>() + (self.whole_value(v)? + conjugate - scale * dot(v, u)).abs())
        };
        let gap = penalty_gap(finite.recip())? + loss_gap(finite.recip());
        // A faint quadratic term has a steep conjugate, which is better avoided altogether.
        if flat > finite && flat.is_finite() {
            return Ok(gap.min(penalty_gap(flat.recip())? + loss_gap(flat.recip())));
        }
        Ok(gap)
    }

    /// The largest error in the optimality conditions, for a column of unit size. The loss has at
    /// most about this `curvature` in the predictions.
    pub(crate) fn stationarity(
        &self,
        (v, u): (&[f64], &[f64]),
        sizes: &[f64],
        curvature: f64,
    ) -> Result<f64> {
        let size = |entry: usize| sizes[entry / self.outputs];
        let trace = curvature
            * sizes[..self.coupled / self.outputs].iter().map(|size| size * size).sum::<f64>();
        let (mut errors, mut curvatures) = (vec![0.0; v.len()], Vec::new());
        if trace > 0.0 {
            let moved = &mut errors[..self.coupled];
            moved.iter_mut().enumerate().for_each(|(at, moved)| *moved = v[at] + u[at] / trace);
            self.whole_prox(moved, trace.recip())?;
            moved.iter_mut().zip(v).for_each(|(moved, v)| *moved = trace * (*moved - v));
        }
        for (block, at) in self.blocks().map(|block| (block, self.entries(block))) {
            match (self.norms(block), self.shape) {
                (Some(norms), _) => {
                    curvatures.clear();
                    curvatures.extend(at.clone().map(|at| curvature * size(at).powi(2)));
                    at.clone()
                        .zip(&curvatures)
                        .for_each(|(at, curvature)| errors[at] = curvature * v[at] + u[at]);
                    norms.minimize(&curvatures, &mut errors[at.clone()]);
                    at.zip(&curvatures)
                        .for_each(|(at, curvature)| errors[at] = curvature * (errors[at] - v[at]));
                }
                (_, Shape::Concave(concave, _)) => at.for_each(|at| {
                    errors[at] = match v[at] {
                        0.0 => self.excess(block, &u[at..=at]).max(0.0),
                        t => u[at] - self.layout.weight(block) * concave.slope(t),
                    }
                }),
                _ => {}
            }
        }
        let relative = errors
            .iter()
            .enumerate()
            .filter(|&(at, _)| size(at) > 0.0)
            .map(|(at, error)| error.abs() / size(at));
        Ok(relative
            .fold(0.0, |worst, error| if error > worst || error.is_nan() { error } else { worst }))
    }
}
