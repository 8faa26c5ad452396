//! The restarted primal-dual method, which needs products alone:
//!
//! x̃ = x − τ(Px + q + Aᵀy),  ỹ = σ(w − Π(w)) at w = y/σ + A(2x̃ − x)
//!
//! Condat (2013) and Vũ (2013), reflected and pulled towards an anchor as in Lu and Yang (2024),
//! with a step for each entry (Pock and Chambolle, 2011) and a balance that is set at each restart.

use fenchel_kernels::Interrupted;
use fenchel_solvers::Restarts;

use super::{Forecast, Phase, Scene};
use crate::array;
use crate::judge::Errors;
use crate::program::{Point, Program};

/// The balance stays within this factor of the stiffness.
const RANGE: f64 = 1e8;

pub struct PrimalDual {
    /// Products are linear, so each point's follow from those of the steps.
    now: Point,
    anchor: Point,
    /// The absolute sums of the rows of P, and of the columns and rows of A.
    curvatures: Vec<f64>,
    columns: Vec<f64>,
    rows: Vec<f64>,
    /// The unit of y over that of x.
    balance: f64,
    reflection: f64,
    restarts: Restarts,
    forecast: Forecast,
}

impl PrimalDual {
    pub fn new(program: &Program, point: &Point, budget: Option<usize>) -> Self {
        let sum = |(_, row): (_, &[f64])| row.iter().map(|entry| entry.abs()).sum();
        let (mut columns, mut rows) = (vec![0.0; program.variables()], vec![0.0; program.rows()]);
        // A row with no bounds keeps a zero multiplier, and so limits no step.
        for i in (0..rows.len()).filter(|&i| program.l[i].is_finite() || program.u[i].is_finite()) {
            for (j, entry) in program.row(i) {
                columns[j] += entry.abs();
                rows[i] += entry.abs();
            }
        }
        columns.iter_mut().chain(&mut rows).for_each(|sum| *sum = sum.max(1e-3));
        Self {
            now: point.clone(),
            anchor: point.clone(),
            curvatures: program.p.iter().map(sum).collect(),
            columns,
            rows,
            balance: program.units.stiffness,
            // The gradient step takes up some of the room.
            reflection: if program.p.values.is_empty() { 2.0 } else { 1.5 },
            restarts: Restarts::new(None),
            forecast: Forecast::new(budget),
        }
    }

    /// The squared distance between two points, in the norm in which the step does not expand.
    fn residual(&self, next: &Point) -> f64 {
        let (now, balance) = (&self.now, self.balance);
        let primal = [&next.x[..], &now.x, &self.columns, &self.curvatures];
        let dual = [&next.y[..], &now.y, &next.ax, &now.ax, &self.rows];
        array::sum(primal, move |[a, b, column, p]| (a - b).powi(2) * (balance * column + p))
            + array::sum(dual, move |[a, b, ax, bx, row]| {
                (a - b) * ((a - b) * row / balance - 2.0 * (ax - bx))
            })
    }

    fn restart(&mut self, program: &Program, next: &Point) {
        let travel = |a, b, sums| array::sum([a, b, sums], |[a, b, sum]| sum * (a - b).powi(2));
        let dual = travel(&next.y[..], &self.anchor.y[..], &self.rows[..]);
        let ratio = (dual / travel(&next.x, &self.anchor.x, &self.columns)).sqrt();
        if ratio.is_normal() {
            let unit = program.units.stiffness;
            self.balance = (self.balance * ratio).sqrt().clamp(unit / RANGE, unit * RANGE);
        }
        self.anchor.assign(next);
        self.now.assign(next);
    }
}

impl Phase for PrimalDual {
    fn goes_on(&mut self, _: &Program, _: &Point, errors: &Errors, level: f64) -> bool {
        self.forecast.is_hopeful(errors, level)
    }

    fn step(&mut self, Scene { program, point: next, .. }: Scene) -> Result<(), Interrupted> {
        let (Program { q, l, u, .. }, now, balance) = (program, &self.now, self.balance);
        let primal = [&now.x[..], &now.px, q, &now.aty, &self.columns, &self.curvatures];
        array::assign(&mut next.x, primal, move |[x, px, q, aty, column, p]| {
            x - (px + q + aty) / (balance * column + p)
        });
        program.p.multiply(&next.x, &mut next.px);
        program.multiply(&next.x, &mut next.ax);
        let dual = [&now.y[..], &now.ax, &next.ax, l, u, &self.rows];
        array::assign(&mut next.y, dual, move |[y, ax, next_ax, l, u, row]| {
            let step = balance / row;
            let w = y / step + 2.0 * next_ax - ax;
            step * (w - w.max(l).min(u))
        });
        program.multiply_transposed(&next.y, &mut next.aty);

        let mut restarts = self.restarts;
        let is_due = restarts.observe(|| self.residual(next).max(0.0).sqrt());
        self.restarts = restarts;
        if is_due {
            self.restart(program, next);
            return Ok(());
        }
        let (pull, reflection) = (restarts.pull(), self.reflection);
        let parts = self.now.parts_mut().into_iter().zip(next.parts()).zip(self.anchor.parts());
        for ((now, next), anchor) in parts {
            array::update(now, [next, anchor], move |now, [next, anchor]| {
                let reflected = now + reflection * (next - now);
                reflected + pull * (anchor - reflected)
            });
        }
        Ok(())
    }
}
