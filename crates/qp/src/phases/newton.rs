//! Semismooth Newton steps on the proximal optimality conditions (Hintermüller, Ito and Kunisch,
//! 2002): hold the pressed rows at their bounds, drop the others, solve, and sort the rows again.
//!
//! From the right rows one solve gives the optimum, on the factor that is already there. From far
//! off it may cycle, so it is given up when the number of changes stops falling.

use fenchel_kernels::Interrupted;

use super::{PLANNED, Phase, Scene};
use crate::array;
use crate::judge::Errors;
use crate::kkt::ABSENT;
use crate::program::{Point, Program};

/// The proximal terms, in units of the stiffness.
const SHIFT: f64 = 1e-9;
const HELD: f64 = 1e9;
/// A step is the shift's doing if it is this many times longer than the data explain, and the shift
/// bears this share of the residual.
const FAR: f64 = 100.0;
const BORNE: f64 = 1e-4;
/// The steps that may pass without a gain, and the most in all.
const PATIENCE: usize = 3;
const MOST_STEPS: usize = 15;

/// The bound that a row is held at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Lower,
    Neither,
    Upper,
}

impl Side {
    /// For each row, the bound that its multiplier outweighs the distance to.
    pub fn guess(program: &Program, point: &Point) -> impl Iterator<Item = Self> {
        (0..program.rows()).map(|i| {
            let pushed = point.ax[i] + point.y[i] / program.units.stiffness;
            Self::crossed(pushed, program.l[i], program.u[i])
        })
    }

    fn crossed(value: f64, l: f64, u: f64) -> Self {
        match () {
            () if value > u => Self::Upper,
            () if value < l => Self::Lower,
            () => Self::Neither,
        }
    }

    fn bound(self, l: f64, u: f64) -> Option<f64> {
        match self {
            Self::Upper => Some(u).filter(|u| u.is_finite()),
            Self::Lower => Some(l).filter(|l| l.is_finite()),
            Self::Neither => (l == u).then_some(l),
        }
    }
}

pub struct Newton {
    sides: Vec<Side>,
    weights: Vec<f64>,
    dx: Vec<f64>,
    dy: Vec<f64>,
    steps: usize,
    /// The rows that the last step moved to another side, and the fewest that any did.
    changes: usize,
    fewest: usize,
    error: f64,
    idle: usize,
}

impl Newton {
    pub fn new(program: &Program, sides: Vec<Side>) -> Self {
        let [weights, dy] = [(); 2].map(|()| vec![0.0; program.rows()]);
        let (dx, error) = (vec![0.0; program.variables()], f64::INFINITY);
        Self { sides, weights, dx, dy, steps: 0, changes: 0, fewest: usize::MAX, error, idle: 0 }
    }
}

impl Phase for Newton {
    fn goes_on(&mut self, _: &Program, _: &Point, errors: &Errors, _: f64) -> bool {
        if self.steps > 0 {
            let has_gained = self.changes < self.fewest || errors.worst() < 0.1 * self.error;
            let has_burst = self.changes > self.fewest.saturating_mul(3).saturating_add(3);
            self.idle += if has_burst { PATIENCE } else { usize::from(!has_gained) };
            self.fewest = self.fewest.min(self.changes);
            self.error = self.error.min(errors.worst());
        }
        self.idle < PATIENCE && self.steps < MOST_STEPS
    }

    fn step(&mut self, Scene { program, point, kkt, stop }: Scene) -> Result<(), Interrupted> {
        let (Program { q, l, u, units, .. }, kkt) = (program, kkt.expect(PLANNED));
        for (i, side) in self.sides.iter().enumerate() {
            let bound = side.bound(l[i], u[i]);
            self.weights[i] = units.stiffness * if bound.is_some() { HELD } else { ABSENT };
            self.dy[i] = bound.map_or(0.0, |bound| bound - point.ax[i]);
        }
        kkt.factor(program, SHIFT * units.stiffness, &self.weights, stop)?;
        let is_dropped = |i: usize| self.weights[i] < units.stiffness;
        if (0..l.len()).any(|i| is_dropped(i) && point.y[i] != 0.0) {
            (0..l.len()).filter(|&i| is_dropped(i)).for_each(|i| point.y[i] = 0.0);
            program.multiply_transposed(&point.y, &mut point.aty);
        }
        array::assign(&mut self.dx, [&point.px, q, &point.aty], |[px, q, aty]| -(px + q + aty));
        let residual = array::max_norm(&self.dx);
        kkt.solve(program, &mut self.dx, &mut self.dy, None);
        // The held rows leave a slope with no curvature, and no later step would undo a run down it.
        let length = array::max_norm(&self.dx);
        if length > FAR * units.reach && SHIFT * units.stiffness * length > BORNE * residual {
            self.idle = PATIENCE;
            return Ok(());
        }
        array::update(&mut point.x, [&self.dx], |x, [dx]| x + dx);
        for i in (0..l.len()).filter(|&i| !is_dropped(i)) {
            let y = point.y[i] + self.dy[i];
            let is_pulling = l[i] < u[i] && (y > 0.0) != (self.sides[i] == Side::Upper);
            point.y[i] = if is_pulling { 0.0 } else { y };
        }
        point.multiply(program);

        (self.steps, self.changes) = (self.steps + 1, 0);
        for (i, side) in self.sides.iter_mut().enumerate().filter(|&(i, _)| l[i] < u[i]) {
            let next = match is_dropped(i) {
                true => Side::crossed(point.ax[i], l[i], u[i]),
                false if point.y[i] == 0.0 => Side::Neither,
                false => *side,
            };
            self.changes += usize::from(std::mem::replace(side, next) != next);
        }
        Ok(())
    }
}
