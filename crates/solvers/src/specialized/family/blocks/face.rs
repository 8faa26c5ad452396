//! Newton's method on the *face* of a [`Subproblem`]: the variables that are off their kinks. It
//! takes over where the Hessian is so ill-conditioned that sweeps crawl.

use fenchel_core::{Result, Watch};
use fenchel_kernels::Cholesky;
use fenchel_kernels::vector::dot;

use super::subproblem::{Part, Subproblem};

const MOST_VARIABLES: usize = 2000;
/// Each round either ends on the face or leaves it for a smaller one.
const MOST_ROUNDS: usize = 40;

/// A variable of the face, with its part and the penalty's derivatives by it.
#[derive(Clone, Copy)]
struct Free {
    at: usize,
    part: Part,
    slope: f64,
    /// The penalty's Hessian is diag(curvature) less, within a part, radial·radialᵀ.
    curvature: f64,
    radial: f64,
    /// Whether the variable has a kink of its own at zero.
    has_kink: bool,
}

impl Subproblem<'_, '_> {
    fn face(&self, state: &[f64]) -> Vec<Free> {
        let (v, mut face) = (self.unscaled(state), Vec::new());
        for &part in &self.parts {
            let (entries, block) = (
                self.entries(part),
                if let Part::Member { block, .. } = part { Some(block) } else { None },
            );
            let (own, first) = (&v[entries.clone()], entries.start);
            let tangent = self.family.penalty.tangent(block, own);
            let norms = |k: usize| {
                self.tangents.as_ref().map_or_else(|| tangent(k), |tangents| tangents[first + k])
            };
            let (radius, has_kink) =
                (dot(own, own).sqrt(), |k: usize| norms(k).l1 > 0.0 || norms(k).positive);
            for (k, at) in entries.enumerate().filter(|&(k, _)| {
                own[k] != 0.0 || !(has_kink(k) || radius == 0.0 && norms(k).group > 0.0)
            }) {
                let (norms, inverse) = (norms(k), self.inverses[at]);
                let bend = if norms.group > 0.0 { norms.group / radius } else { 0.0 };
                let slope = inverse * (norms.l1.copysign(own[k]) + (norms.l2 + bend) * own[k]);
                let radial = if bend > 0.0 { inverse * bend.sqrt() * own[k] / radius } else { 0.0 };
                face.push(Free {
                    at,
                    part,
                    slope,
                    curvature: (norms.l2 + bend) * inverse * inverse,
                    radial,
                    has_kink: has_kink(k),
                });
            }
        }
        face
    }

    /// Sweeps are rent, and the face is bought once those `spent` and those `ahead` cost as much.
    pub fn is_face_worthwhile(&self, state: &[f64], spent: usize, ahead: usize) -> bool {
        let size = state[..self.start.len()].iter().filter(|&&variable| variable != 0.0).count();
        if self.is_whole() || self.coupling.form.is_paged() || size > MOST_VARIABLES {
            return false;
        }
        let price = 8 + size / 2 + size * size * (size / 2 + 64) / self.coupling.sweep_work();
        price <= ahead && price <= spent + ahead.min(4 * spent) / 2
    }

    /// The entries of Hδ at the variables `places`, for the current image.
    fn slopes_at(&mut self, places: impl Iterator<Item = usize>) -> Vec<f64> {
        let outputs = self.family.outputs();
        let slope = |at: usize| {
            let mut slope = [0.0];
            self.coupling.form.slopes(
                at / outputs..at / outputs + 1,
                at % outputs..at % outputs + 1,
                &mut slope,
            );
            slope[0]
        };
        places.map(slope).collect()
    }

    fn shift_at(&mut self, at: usize, change: f64) {
        let (column, output) = (at / self.family.outputs(), at % self.family.outputs());
        self.coupling.form.shift(column..column + 1, output..output + 1, &[change]);
    }

    /// `state` after `length` times the step, in which each variable or block halts at its kink.
    fn moved(
        &mut self,
        state: &[f64],
        face: &[Free],
        step: &[f64],
        (length, stops): (f64, &[f64]),
    ) -> Vec<f64> {
        let (mut moved, variables) = (state.to_vec(), self.start.len());
        self.coupling.form.load(&state[variables..], self.unit);
        for ((free, step), &stop) in face.iter().zip(step).zip(stops) {
            moved[free.at] = if stop <= length { 0.0 } else { state[free.at] + length * step };
            self.shift_at(free.at, moved[free.at] - state[free.at]);
        }
        self.coupling.form.store(&mut moved[variables..]);
        moved
    }

    /// Lowers the objective in `state` by Newton steps, if it can.
    pub fn solve_face(&mut self, state: &mut Vec<f64>, watch: &Watch) -> Result<()> {
        let (first, variables) = (self.face(state), self.start.len());
        let (zeros, mut hessian) = (vec![0.0; state.len() - variables], Vec::new());
        for (i, free) in first
            .iter()
            .enumerate()
            .take_while(|_| first.len() <= 2 * MOST_VARIABLES && !watch.should_stop())
        {
            self.coupling.form.load(&zeros, 1.0);
            self.shift_at(free.at, 1.0);
            hessian.push(self.slopes_at(first[..=i].iter().map(|free| free.at)));
        }
        let (mut damping, (mut value, _)) =
            (10.0 * self.coupling.form.precision(), self.value(state)?);
        for _ in (0..MOST_ROUNDS).take_while(|_| hessian.len() == first.len()) {
            let row_of = |free: &Free| first.binary_search_by_key(&free.at, |free| free.at).ok();
            let (rows, face): (Vec<usize>, Vec<Free>) = self
                .face(state)
                .into_iter()
                .filter_map(|free| Some((row_of(&free)?, free)))
                .unzip();
            let row = |i: usize, out: &mut [f64]| {
                for (j, out) in out.iter_mut().enumerate() {
                    *out = hessian[rows[i]][rows[j]]
                        - if face[i].part == face[j].part {
                            face[i].radial * face[j].radial
                        } else {
                            0.0
                        };
                }
                out[i] += face[i].curvature
                    + damping * (hessian[rows[i]][rows[i]] + 1e-3 * face[i].curvature)
                    + f64::MIN_POSITIVE;
            };
            let mut factor = Cholesky::default();
            if factor.extend(face.len(), row, &|| watch.should_stop()).is_err() {
                damping *= 100.0;
                continue;
            }
            self.coupling.form.load(&state[variables..], self.unit);
            let mut step = self.slopes_at(face.iter().map(|free| free.at));
            step.iter_mut()
                .zip(&face)
                .for_each(|(step, free)| *step = -(*step + self.gradient[free.at] + free.slope));
            let descent = step.clone();
            factor.solve(&mut step);

            let stops = self.stops(state, &face, &step);
            let (nearest, mut gain) = (stops.iter().copied().fold(1.0, f64::min), None);
            for length in [1.0, 0.3, 0.1]
                .into_iter()
                .filter(|&length| length > nearest)
                .chain([1.0, 0.3, 0.05, 0.005].map(|share| share * nearest))
            {
                let moved = self.moved(state, &face, &step, (length, &stops));
                let (reached, rounding) = self.value(&moved)?;
                if reached <= value + if length == nearest { rounding } else { 0.0 } {
                    (*state, value, gain) = (moved, reached, Some((length, rounding)));
                    break;
                }
            }
            let is_quadratic = face.iter().all(|free| free.radial == 0.0);
            if gain.is_none_or(|(length, rounding)| {
                nearest == 1.0
                    && length == 1.0
                    && (is_quadratic || dot(&descent, &step) <= rounding)
            }) {
                break;
            }
        }
        Ok(())
    }

    /// The length of `step` at which each variable meets its kink, or its block turns about.
    fn stops(&self, state: &[f64], face: &[Free], step: &[f64]) -> Vec<f64> {
        let (mut stops, mut steps) = (Vec::with_capacity(face.len()), step);
        let meeting = |position: f64, speed: f64| {
            if position * speed < 0.0 { -position / speed } else { f64::INFINITY }
        };
        for block in face.chunk_by(|a, b| a.part == b.part) {
            let own = steps.split_off(..block.len()).unwrap_or_default();
            let along = |(position, speed), (free, step): (&Free, &f64)| {
                (position + free.radial * state[free.at], speed + free.radial * step)
            };
            let (position, speed) = block.iter().zip(own).fold((0.0, 0.0), along);
            let alone = block.iter().zip(own).map(|(free, &step)| {
                if free.has_kink { meeting(state[free.at], step) } else { f64::INFINITY }
            });
            stops.extend(alone.map(|stop| stop.min(meeting(position, speed))));
        }
        stops
    }
}
