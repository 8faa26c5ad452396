//! The first point: a least-squares fit to the bounds, moved well inside the inequalities.

use fenchel_kernels::{Interrupted, Stop};

use super::Interior;
use crate::array;
use crate::kkt::{ABSENT, Kkt};
use crate::program::{Point, Program};

/// The fit's shift, and the weight of an equation, in units of the stiffness.
const SHIFT: f64 = 1e-6;
const EQUATION: f64 = 1e6;
/// A warm start is the old point, moved this share of the way to the cold one (Skajaa, Andersen
/// and Ye, 2013).
const FRESH: f64 = 0.03;

impl Interior {
    pub(super) fn start(
        &mut self,
        program: &Program,
        point: &mut Point,
        kkt: &mut Kkt,
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let (Program { q, l, u, units, .. }, sides) = (program, &mut self.sides);
        self.weights.fill(ABSENT * units.stiffness);
        sides.rows.iter().for_each(|&(i, _)| self.weights[i as usize] = units.stiffness);
        self.equations.iter().for_each(|&i| self.weights[i] = EQUATION * units.stiffness);
        kkt.factor(program, SHIFT * units.stiffness, &self.weights, stop)?;
        let old = self.is_warm.then(|| point.clone());
        array::assign(&mut point.x, [q], |[q]| -q);
        array::assign(&mut point.y, [l, u], |[l, u]| l.max(0.0).min(u));
        kkt.solve(program, &mut point.x, &mut point.y, None);
        program.multiply(&point.x, &mut point.ax);
        (sides.s, sides.z) = sides.at(point).unzip();

        let mean = |v: &[f64]| array::norm(v) / (v.len().max(1) as f64).sqrt();
        let violation = array::largest([&sides.s], |[s]| -s);
        let s_shift = (1.5 * violation).max(mean(&point.x)).max(0.01 * units.length);
        sides.shift(s_shift, mean(&sides.z).max(s_shift * units.stiffness));
        // A far bound would otherwise outweigh all the others.
        let most = 10.0 * s_shift * array::max_norm(&sides.z);
        array::update(&mut sides.z, [&sides.s], move |z, [s]| z.min(most / s));
        array::update(&mut point.y, [l, u], |y, [l, u]| if l == u { y } else { 0.0 });

        if let Some(old) = old {
            let (s, z): (Vec<_>, Vec<_>) = sides.at(&old).map(|(s, z)| (s.max(0.0), z)).unzip();
            let olds = [&old.x, &old.y, &s, &z];
            for (new, old) in
                [&mut point.x, &mut point.y, &mut sides.s, &mut sides.z].into_iter().zip(olds)
            {
                array::update(new, [old], |new, [old]| FRESH * new + (1.0 - FRESH) * old);
            }
            let is_free = |l: f64, u: f64| l.is_infinite() && u.is_infinite();
            array::update(
                &mut point.y,
                [l, u],
                move |y, [l, u]| if is_free(l, u) { 0.0 } else { y },
            );
        }
        Ok(())
    }
}
