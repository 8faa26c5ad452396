use fenchel_core::{Bend, Function, Result, RowLoss, SampleLoss, Smooth};
use fenchel_kernels::vector::sum;

use super::weighted;

/// Σᵢ sᵢ(φ(yᵢ − zᵢ) − φ(0)), for any function of the catalogue that sums a smooth φ, least at zero.
pub struct ResidualLoss<'a> {
    function: &'a dyn Function<f64>,

    at_zero: f64,
    lipschitz: f64,
    targets: Vec<f64>,
    weights: Vec<f64>,
}

/// The catalogue's sums over entries fail on no argument, so NaN stands for any error.
fn or_nan(value: Result<f64>) -> f64 {
    value.unwrap_or(f64::NAN)
}

impl<'a> ResidualLoss<'a> {
    /// `None` unless `function` is of that kind.
    pub fn new(
        function: &'a dyn Function<f64>,
        targets: Vec<f64>,
        weights: Vec<f64>,
    ) -> Option<Self> {
        let smooth = function.as_smooth().filter(|smooth| smooth.as_curvature().is_some())?;
        let is_even = function.dimension().is_none() && function.as_domain().is_none();
        let (mut slope, lipschitz) = ([0.0], smooth.lipschitz().filter(|_| is_even)?);
        let at_zero = smooth.gradient(&[0.0], &mut slope).ok()?;
        let has_dual = !function.properties().convex || function.as_conjugate().is_some();
        (slope == [0.0] && has_dual).then_some(Self {
            function,
            at_zero,
            lipschitz,
            targets,
            weights,
        })
    }

    fn smooth(&self) -> &dyn Smooth<f64> {
        self.function.as_smooth().expect("only a smooth function is taken")
    }

    fn residuals(&self, first: usize, z: &[f64]) -> Vec<f64> {
        self.targets[first..].iter().zip(z).map(|(y, z)| y - z).collect()
    }

    /// The weighted sum of `term` over the runs of rows, from `first` on, that have one weight.
    fn over_runs(
        &self,
        first: usize,
        count: usize,
        mut term: impl FnMut(std::ops::Range<usize>, f64) -> f64,
    ) -> f64 {
        let mut end = 0;
        let terms = self.weights[first..][..count].chunk_by(|a, b| a == b).map(|run| {
            end += run.len();
            weighted(run[0], term(end - run.len()..end, run[0]))
        });
        sum(&terms.collect::<Vec<_>>())
    }
}

impl RowLoss for ResidualLoss<'_> {
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        or_nan(self.smooth().gradient(&[self.targets[row] - z[0]], slopes));
        slopes[0] = weighted(self.weights[row], -slopes[0]);
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        Some(self.weights[row] * self.lipschitz)
    }
}

impl SampleLoss for ResidualLoss<'_> {
    fn bend(&self) -> Bend {
        if self.function.properties().convex { Bend::Patchy } else { Bend::Nonconvex }
    }

    fn slopes(&self, first: usize, z: &[f64], slopes: &mut [f64]) -> f64 {
        let residuals = self.residuals(first, z);
        self.over_runs(first, z.len(), |run, weight| {
            let value =
                or_nan(self.smooth().gradient(&residuals[run.clone()], &mut slopes[run.clone()]));
            slopes[run.clone()].iter_mut().for_each(|slope| *slope = weighted(weight, -*slope));
            value - self.at_zero * run.len() as f64
        })
    }

    fn curvatures(&self, z: &[f64], damping: f64, curvatures: &mut [f64]) {
        let (residuals, mut safe) = (self.residuals(0, z), vec![self.lipschitz; z.len()]);
        let is_known = self
            .smooth()
            .as_half_quadratic()
            .is_none_or(|majorant| majorant.weights(&residuals, &mut safe).is_ok())
            && self
                .smooth()
                .as_curvature()
                .is_some_and(|second| second.curvatures(&residuals, curvatures).is_ok());
        let damping = if is_known && self.bend() == Bend::Patchy { damping } else { 1.0 };
        for ((out, safe), weight) in curvatures.iter_mut().zip(safe).zip(&self.weights) {
            *out = weight * out.max(damping * safe);
        }
    }

    fn young_gap(&self, z: &[f64], dual: &[f64], scale: f64) -> f64 {
        let (Some(convex), residuals) = (self.function.as_conjugate(), self.residuals(0, z)) else {
            return f64::INFINITY;
        };
        self.over_runs(0, z.len(), |run, weight| {
            let slopes: Vec<f64> = dual[run.clone()].iter().map(|u| -scale * u / weight).collect();
            match or_nan(convex.conjugate(&slopes)).is_finite() {
                true => or_nan(convex.young_gap(&residuals[run], &slopes)),
                false => f64::INFINITY,
            }
        })
    }

    fn sensitivity(&self, z: &[f64]) -> f64 {
        let [mut slopes, mut curvatures] = [(); 2].map(|()| vec![0.0; z.len()]);
        self.slopes(0, z, &mut slopes);
        self.curvatures(z, 0.0, &mut curvatures);
        let square = |i: usize| {
            weighted(
                self.weights[i],
                ((slopes[i].abs() + curvatures[i] * z[i].abs()) / self.weights[i]).powi(2),
            )
        };
        (0..z.len()).map(square).sum::<f64>().sqrt()
    }

    fn attains_zero(&self) -> bool {
        true
    }
}
