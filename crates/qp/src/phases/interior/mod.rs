//! A proximal interior-point method (Friedlander and Orban, 2012), with Mehrotra's predictor and
//! corrector (1992) and Gondzio's further correctors (1996).
//!
//! A step is Newton's towards sz = σμ, with terms ρ·dx and δ·dy that tie it to the current point.
//! They make the system solvable whatever the data, and vanish at the optimum.
//!
//! The interior-point method of `minimize` eliminates the multipliers, and has only a least-squares
//! system. This one keeps equations in a KKT system, whose factor the other phases share.

mod proximal;
mod sides;
mod start;

use fenchel_kernels::{Interrupted, Stop, vector};

use super::{PLANNED, Phase, Scene};
use crate::array::{self, larger};
use crate::judge::Errors;
use crate::kkt::{ABSENT, Kkt};
use crate::program::{Point, Program};
use proximal::Proximal;
use sides::{Direction, Sides};

/// The steps that may pass without a gain, and the most in all.
const PATIENCE: usize = 20;
const MOST_STEPS: usize = 400;
/// After so many steps this short in a row, the path is taken up again from further inside.
const JAMMED: usize = 3;
const SHORT_STEP: f64 = 0.05;
const MOST_RESTARTS: usize = 5;
/// A solve may miss its equations by this share of their residuals.
const INEXACTNESS: f64 = 0.05;
/// The factor by which that error is expected to grow in a step.
const GROWTH: f64 = 30.0;
/// A residual of this share of the point is rounding.
const ROUNDING: f64 = 1e-13;
/// A warm start has misled if x grows to this many times its least size and the reach.
const LEASH: f64 = 100.0;

pub struct Interior {
    sides: Sides,
    equations: Vec<usize>,
    proximal: Proximal,
    /// The weight and the target of each row in the system, and the dual residual.
    weights: Vec<f64>,
    targets: Vec<f64>,
    dual: Vec<f64>,
    direction: Direction,
    trial: Direction,
    correctors: usize,
    /// The error of the last solve as a multiple of its goal, measured or foreseen.
    error: f64,
    is_warm: bool,
    /// The largest x that is worth going on from.
    leash: f64,
    steps: usize,
    short_steps: usize,
    restarts: usize,
    /// The least errors so far, and the step at which one last fell.
    records: [f64; 4],
    gained: usize,
}

/// How far the iterate is from the optimum. Pairs are for the dual equations and the primal ones.
struct Standing {
    gap: f64,
    residuals: [f64; 2],
    /// The residuals that would add as much to the gap as sᵀz does.
    shares: [f64; 2],
    /// The errors that a direction may have.
    goals: [f64; 2],
}

impl Interior {
    /// A factorization costs as much as `ratio` solves.
    pub fn new(program: &Program, is_warm: bool, ratio: usize) -> Self {
        let (sides, per_row) = (Sides::new(program), vec![0.0; program.rows()]);
        let dual = vec![0.0; program.variables()];
        let (x, y, s, z) = (dual.clone(), per_row.clone(), sides.s.clone(), sides.z.clone());
        let direction = Direction { x, y, s, z };
        Self {
            sides,
            equations: (0..program.rows()).filter(|&i| program.l[i] == program.u[i]).collect(),
            proximal: Proximal::new(program.units.stiffness),
            weights: per_row.clone(),
            targets: per_row,
            dual,
            trial: direction.clone(),
            direction,
            correctors: (ratio / 3).min(3),
            error: 1.0,
            is_warm,
            leash: f64::INFINITY,
            steps: 0,
            short_steps: 0,
            restarts: 0,
            records: [f64::INFINITY; 4],
            gained: 0,
        }
    }

    fn advance(
        &mut self,
        program: &Program,
        point: &mut Point,
        kkt: &mut Kkt,
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let standing = self.measure(program, point);
        let centring = loop {
            self.factor(program, kkt, stop)?;
            let (centring, error) = self.predict_and_correct(program, point, kkt, &standing);
            let is_spoiled = error > if kkt.is_damaged { 20.0 } else { 1e3 };
            if !(is_spoiled && self.proximal.raise()) {
                break centring;
            }
        };
        let room = self.recentre(program, point, kkt, &standing, centring);
        let share = (1.0 - centring).clamp(0.99, 1.0 - 1e-6);
        let [primal, dual] = self.reconcile(program, &standing, room.map(|r| (share * r).min(1.0)));

        let (d, sides) = (&self.direction, &mut self.sides);
        let steps = [&d.x, &d.y].map(|change| array::max_norm(change));
        self.proximal.adapt(standing.goals.map(|goal| 0.1 * goal), steps);
        self.short_steps = if primal.min(dual) < SHORT_STEP { self.short_steps + 1 } else { 0 };
        let is_real = |k: usize, v: &[f64]| standing.residuals[k] > ROUNDING * array::max_norm(v);
        if self.short_steps >= JAMMED && (is_real(0, &point.y) || is_real(1, &point.x)) {
            // The optimum is further off than the start allowed for. Make room for a whole step.
            let overshoot = |now, change| array::largest([now, change], |[now, d]| -(now + d));
            sides.shift(overshoot(&sides.s[..], &d.s[..]), overshoot(&sides.z, &d.z));
            (self.short_steps, self.restarts) = (0, self.restarts + 1);
            self.records = [f64::INFINITY; 4];
            return Ok(());
        }
        vector::axpy(primal, &d.x, &mut point.x);
        vector::axpy(primal, &d.s, &mut sides.s);
        vector::axpy(dual, &d.z, &mut sides.z);
        self.equations.iter().for_each(|&i| point.y[i] += dual * d.y[i]);
        Ok(())
    }

    fn measure(&mut self, program: &Program, point: &Point) -> Standing {
        array::assign(&mut self.dual, [&point.px, &program.q, &point.aty], |[px, q, y]| px + q + y);
        self.sides.measure(&point.ax);
        let misses = self.equations.iter().map(|&i| (program.l[i] - point.ax[i]).abs());
        let primal = misses.fold(array::max_norm(&self.sides.residuals), larger);
        let residuals = [array::max_norm(&self.dual), primal];
        let gap = vector::dot(&self.sides.s, &self.sides.z) + f64::MIN_POSITIVE;
        let shares = [&point.x, &point.y].map(|v| gap / vector::absolute_sum(v));
        let goals = [0, 1].map(|k| INEXACTNESS * residuals[k].max(0.3 * shares[k]));
        Standing { gap, residuals, shares, goals }
    }

    fn factor(&mut self, program: &Program, kkt: &mut Kkt, stop: Stop) -> Result<(), Interrupted> {
        let [rho, delta] = self.proximal.terms();
        self.weights.fill(ABSENT * program.units.stiffness);
        self.equations.iter().for_each(|&i| self.weights[i] = 1.0 / delta);
        self.sides.add_weights(delta, &mut self.weights);
        kkt.factor(program, rho, &self.weights, stop)
    }

    /// Sets `trial` to the direction that removes the residuals and changes sz as is sought.
    fn solve(
        &mut self,
        program: &Program,
        point: &Point,
        kkt: &mut Kkt,
        goals: Option<[f64; 2]>,
    ) -> f64 {
        let Self { sides, trial: d, weights, targets, .. } = self;
        sides.condense(weights, targets, &mut d.z);
        self.equations.iter().for_each(|&i| targets[i] = program.l[i] - point.ax[i]);
        d.x.iter_mut().zip(&self.dual).for_each(|(dx, residual)| *dx = -residual);
        d.y.copy_from_slice(targets);
        let error = kkt.solve(program, &mut d.x, &mut d.y, goals);
        sides.expand(weights, targets, d);
        error
    }

    /// Sets the direction. Returns σ, and the error of the solve as a multiple of its goal.
    fn predict_and_correct(
        &mut self,
        program: &Program,
        point: &Point,
        kkt: &mut Kkt,
        standing: &Standing,
    ) -> (f64, f64) {
        array::assign(&mut self.sides.sought, [&self.sides.s, &self.sides.z], |[s, z]| -s * z);
        let mut centring = 0.0;
        if !self.sides.s.is_empty() {
            self.solve(program, point, kkt, None);
            let [primal, dual] = self.sides.room(&self.trial).map(|room| room.min(1.0));
            let Sides { s, z, sought, .. } = &mut self.sides;
            let inputs = [&s[..], z, &self.trial.s, &self.trial.z];
            let reached = array::sum(inputs, |[s, z, ds, dz]| (s + primal * ds) * (z + dual * dz));
            centring = (reached / standing.gap).powi(3).clamp(1e-6, 1.0);
            let centre = centring * standing.gap / s.len() as f64;
            // A predictor that gets nowhere says little about the second-order term.
            let trust = if primal.min(dual) < 0.1 { primal.min(dual) } else { 1.0 };
            array::assign(sought, inputs, move |[s, z, ds, dz]| centre - s * z - trust * ds * dz);
        }
        // Errors grow by steps, so one that was far below its goal needs no check for a while.
        self.error *= GROWTH;
        let is_checked = self.error >= 1.0 || kkt.is_damaged;
        let error = self.solve(program, point, kkt, is_checked.then_some(standing.goals));
        if is_checked {
            self.error = error.max(1e-6);
        }
        std::mem::swap(&mut self.direction, &mut self.trial);
        (centring, error)
    }

    /// Pulls back the products that a longer step would leave far from σμ, for as long as that
    /// lengthens the step. Returns the room along the direction.
    fn recentre(
        &mut self,
        program: &Program,
        point: &Point,
        kkt: &mut Kkt,
        standing: &Standing,
        centring: f64,
    ) -> [f64; 2] {
        let centre = centring * standing.gap / self.sides.s.len() as f64;
        let merit = |room: [f64; 2]| room[0].min(1.0) * room[1].min(1.0);
        let mut room = self.sides.room(&self.direction);
        for _ in 0..self.correctors {
            if room[0].min(room[1]) > 0.9 {
                break;
            }
            let [primal, dual] = room.map(|room| (1.5 * room + 0.1).min(1.0));
            let Sides { s, z, sought, .. } = &mut self.sides;
            let inputs = [&s[..], z, &self.direction.s, &self.direction.z];
            array::update(sought, inputs, move |sought, [s, z, ds, dz]| {
                let product = (s + primal * ds) * (z + dual * dz);
                let pull = product.max(0.1 * centre).min(10.0 * centre) - product;
                sought + pull.max(-10.0 * centre)
            });
            self.solve(program, point, kkt, (self.error > 1.0 / GROWTH).then_some(standing.goals));
            let longer = self.sides.room(&self.trial);
            if merit(longer) <= 1.02 * merit(room) || longer.iter().any(|room| room.is_nan()) {
                break;
            }
            std::mem::swap(&mut self.direction, &mut self.trial);
            room = longer;
        }
        room
    }

    /// Unequal steps add a multiple of P·dx to the dual residual. If that matters, the shorter holds.
    fn reconcile(&mut self, program: &Program, standing: &Standing, steps: [f64; 2]) -> [f64; 2] {
        let ([primal, dual], pdx) = (steps, &mut self.trial.x);
        if primal == dual || program.p.values.is_empty() {
            return steps;
        }
        program.p.multiply(&self.direction.x, pdx);
        let left = array::largest([&self.dual, pdx], move |[residual, pdx]| {
            ((1.0 - dual) * residual + (primal - dual) * pdx).abs()
        });
        let shorter = primal.min(dual);
        let harmless = ((1.0 - shorter) * standing.residuals[0]).max(10.0 * standing.shares[0]);
        if left <= harmless { steps } else { [shorter; 2] }
    }
}

impl Phase for Interior {
    fn goes_on(&mut self, program: &Program, point: &Point, errors: &Errors, level: f64) -> bool {
        if self.steps == 0 {
            return true;
        }
        if self.is_warm {
            let size = array::max_norm(&point.x);
            self.leash = self.leash.min(LEASH * size.max(program.units.reach));
            if size > self.leash {
                return false;
            }
        }
        let [primal, dual, gap] = errors.relative;
        let measures = [(primal, primal), (dual, dual), (gap, gap), (gap, errors.gap)];
        for ((relative, error), record) in measures.into_iter().zip(&mut self.records) {
            if relative > level && error < 0.9 * *record {
                (*record, self.gained) = (error, self.steps);
            }
        }
        let is_at_rounding = errors.rounding > level && errors.worst() <= 2.0 * errors.rounding;
        let is_lost = self.restarts > MOST_RESTARTS || !errors.worst().is_finite();
        !is_lost && !is_at_rounding && self.steps < MOST_STEPS.min(self.gained + PATIENCE)
    }

    fn step(&mut self, Scene { program, point, kkt, stop }: Scene) -> Result<(), Interrupted> {
        match self.steps {
            0 => self.start(program, point, kkt.expect(PLANNED), stop)?,
            _ => self.advance(program, point, kkt.expect(PLANNED), stop)?,
        }
        self.steps += 1;
        self.sides.publish(&mut point.y);
        point.multiply(program);
        Ok(())
    }
}
