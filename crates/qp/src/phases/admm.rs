//! ADMM with a penalty for each row (Stellato et al., 2020), as a fixed-point iteration on
//! v = z + y/ρ that Anderson's method accelerates. With z = Π(v), the projection on [l, u]:
//!
//! (P + σI)x̃ + Aᵀν = σx − q,  Ax̃ − ν/ρ = 2z − v,  x ← x + α(x̃ − x),  v ← v + α(Ax̃ − z)

use fenchel_kernels::Interrupted;
use fenchel_solvers::Anderson;

use super::{Forecast, PLANNED, Phase, Scene};
use crate::array;
use crate::judge::Errors;
use crate::kkt::ABSENT;
use crate::program::{Point, Program};

const RELAXATION: f64 = 1.6;
const MEMORY: usize = 10;
/// σ and the first ρ, in units of the stiffness.
const SHIFT: f64 = 1e-6;
const FIRST_PENALTY: f64 = 0.3;
/// The factors on the penalty of an equation, and of a row that has been pressed or left loose.
const EQUATION: f64 = 1e3;
const PRESSED: f64 = 15.0;
/// The residuals may be this far out of balance before it is worth factoring again.
const IMBALANCE: f64 = 5.0;

pub struct Admm {
    /// On (√σ·x, √ρ·v), in which the iteration does not expand distances.
    anderson: Anderson<f64>,
    penalty: f64,
    weights: Vec<f64>,
    roots: Vec<f64>,
    /// The steps since the penalties were set, and until they are reviewed.
    age: usize,
    period: usize,
    forecast: Forecast,
}

impl Admm {
    /// A factorization costs as much as `ratio` steps.
    pub fn new(program: &Program, point: &Point, ratio: usize, budget: Option<usize>) -> Self {
        let mut admm = Self {
            anderson: Anderson::new(MEMORY, program.variables() + program.rows()),
            penalty: FIRST_PENALTY * program.units.stiffness,
            weights: vec![0.0; program.rows()],
            roots: vec![0.0; program.rows()],
            age: 0,
            period: ratio.clamp(20, 100),
            forecast: Forecast::new(budget),
        };
        admm.restart(program, point, 1.0);
        admm
    }

    /// Sets the penalties, with so much `contrast` between pressed rows and loose ones.
    fn restart(&mut self, program: &Program, point: &Point, contrast: f64) {
        let (Program { l, u, units, .. }, penalty) = (program, self.penalty);
        array::assign(&mut self.weights, [l, u, &point.y], move |[l, u, y]| {
            let contrast = if y == 0.0 { 1.0 / contrast } else { contrast };
            let is_free = l.is_infinite() && u.is_infinite();
            penalty
                * if l == u {
                    EQUATION
                } else if is_free {
                    ABSENT
                } else {
                    contrast
                }
        });
        array::assign(&mut self.roots, [&self.weights], |[weight]| weight.sqrt());
        let (x, v) = self.anderson.state.split_at_mut(point.x.len());
        let root = (SHIFT * units.stiffness).sqrt();
        array::assign(x, [&point.x], move |[x]| root * x);
        array::assign(v, [&point.ax, &point.y, l, u, &self.roots], |[ax, y, l, u, root]| {
            root * ax.max(l).min(u) + y / root
        });
        self.anderson.reset();
        self.anderson.advance();
        self.age = 0;
    }

    /// Moves the penalty towards a balance of the two residuals, each against its own terms.
    fn review(&mut self, program: &Program, point: &Point) {
        let (Program { q, l, u, units, .. }, Point { y, ax, px, aty, .. }) = (program, point);
        let primal = array::largest([ax, y, l, u], |[ax, y, l, u]| {
            (ax - if y > 0.0 {
                u
            } else if y < 0.0 {
                l
            } else {
                ax.max(l).min(u)
            })
            .abs()
        });
        let dual = array::largest([px, q, aty], |[px, q, aty]| (px + q + aty).abs());
        let length = array::max_norm(ax).max(units.primal);
        let slope = array::max_norm(px).max(array::max_norm(aty)).max(array::max_norm(q));
        let change = ((primal / length) / (dual / slope)).sqrt().clamp(0.01, 100.0);
        if change >= IMBALANCE || change <= 1.0 / IMBALANCE {
            let range = (1e-6 * units.stiffness, 1e6 * units.stiffness);
            self.penalty = (self.penalty * change).clamp(range.0, range.1);
            self.period += self.period / 2;
            self.restart(program, point, PRESSED);
        }
    }
}

impl Phase for Admm {
    fn goes_on(&mut self, program: &Program, point: &Point, errors: &Errors, level: f64) -> bool {
        let is_hopeful = self.forecast.is_hopeful(errors, level);
        if is_hopeful && self.age > 0 && self.age.is_multiple_of(self.period) {
            self.review(program, point);
        }
        is_hopeful
    }

    fn step(&mut self, Scene { program, point, kkt, stop }: Scene) -> Result<(), Interrupted> {
        let (Program { q, l, u, units, .. }, kkt) = (program, kkt.expect(PLANNED));
        let (shift, roots) = (SHIFT * units.stiffness, &self.roots[..]);
        kkt.factor(program, shift, &self.weights, stop)?;
        let ((x, v), root) = (self.anderson.state.split_at_mut(q.len()), shift.sqrt());
        array::assign(&mut point.x, [x, q], move |[x, q]| root * x - q);
        array::assign(&mut point.y, [v, roots, l, u], |[v, root, l, u]| {
            2.0 * (v / root).max(l).min(u) - v / root
        });
        kkt.solve(program, &mut point.x, &mut point.y, None);
        array::update(x, [&point.x], move |x, [solved]| x + RELAXATION * (root * solved - x));
        array::sweep([roots, l, u], [v, &mut point.y], |[root, l, u], [state, y]| {
            let v = *state / root;
            let v = v + RELAXATION * (v.max(l).min(u) - v + *y / (root * root));
            (*state, *y) = (root * v, root * root * (v - v.max(l).min(u)));
            []
        });
        self.anderson.advance();
        self.age += 1;
        point.multiply(program);
        Ok(())
    }
}
