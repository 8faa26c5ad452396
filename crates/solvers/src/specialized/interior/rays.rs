//! Proofs that there is no optimum: directions in which the iterates run away.

use fenchel_kernels::{Reading, array};

use super::model::Model;
use super::pairs::Variables;
use super::scales::Scales;

/// A ray must show that any solution is this much larger than both the data and the iterate.
const MARGIN: f64 = 1e7;

/// Work space is a spare direction.
pub struct Rays<'r, 'p> {
    pub model: &'r mut Model<'p>,
    pub scales: &'r Scales,
    pub point: &'r Variables,
    pub spare: &'r mut Variables,
    /// The relative error of the data.
    pub rounding: f64,
}

impl Rays<'_, '_> {
    /// Whether the constraints' part y of `dual` has Lᵀy = 0 and cᵀy < 0, which Farkas's lemma says
    /// no feasible problem allows.
    pub fn is_infeasible(&mut self, dual: &[f64]) -> bool {
        let Variables { x: leak, dual: ray, .. } = &mut *self.spare;
        let Model { low, high, compliance, centre, curves, .. } = &*self.model;
        array::assign(ray, [dual, low, high, compliance], |[y, low, high, k]| {
            if (k == 0.0) & ((if y > 0.0 { high } else { -low }) == f64::INFINITY) {
                y
            } else {
                0.0
            }
        });
        curves.iter().for_each(|curve| ray[curve.span.clone()].fill(0.0));
        let [gain, terms] = array::sweep([ray, centre], [], |[y, c], []| [-y * c, (y * c).abs()]);
        if gain <= self.rounding * terms {
            return false;
        }
        leak.fill(0.0);
        self.model.add_pulled(Reading::Signed, ray, leak);
        let size = self.scales.of_point(&self.point.x) + terms / self.scales.of_dual(ray);
        gain > MARGIN * self.scales.of_force(leak) * size
    }

    /// Whether the objective falls along `direction` for ever.
    pub fn is_unbounded(&mut self, direction: &Variables) -> bool {
        let Variables { x: bend, image: leak, .. } = &mut *self.spare;
        self.model.push(Reading::Signed, &direction.x, leak);
        let Model { low, high, linear, .. } = &*self.model;
        let [by_entries, entry_terms] = array::sweep([low, high], [leak], |[low, high], [dz]| {
            let slope = if *dz > 0.0 { high } else { low };
            let change = if slope.is_finite() { slope * *dz } else { 0.0 };
            *dz = if slope.is_finite() { 0.0 } else { *dz };
            [change, change.abs()]
        });
        let [by_linear, linear_terms] =
            array::sweep([linear, &direction.x], [], |[q, dx], []| [q * dx, (q * dx).abs()]);
        let (gain, terms) = (-by_entries - by_linear, entry_terms + linear_terms);
        if gain <= self.rounding * terms {
            return false;
        }
        bend.fill(0.0);
        self.model.add_curvature(&direction.x, bend);
        let size =
            self.scales.of_dual(&self.point.dual) + terms / self.scales.of_point(&direction.x);
        gain > MARGIN * (self.scales.of_entries(leak) + self.scales.of_force(bend)) * size
    }
}
