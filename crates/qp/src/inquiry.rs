//! Settling whether a problem has an optimum, by side problems that are easier than it is.
//!
//! They are posed on the scaled data. Whatever they find is checked against the problem itself.

use fenchel_core::{Result, Status, Watch};

use crate::judge::{Errors, Tolerance};
use crate::program::{Point, Program};
use crate::solver::Solver;
use crate::sparse::Sparse;
use crate::{Options, Solution, array, rays};

/// The tolerance of a problem whose solution is to be a certificate.
const SHARP: f64 = 1e-12;
/// A cost below this share of another may go unnoticed beside it.
const FAINT: f64 = 1e-6;

/// What has been proven.
pub enum Verdict {
    Infeasible(Vec<f64>),
    /// A feasible point, and a ray of descent.
    Unbounded(Point, Vec<f64>),
    /// Nothing, and how the last side problem ended.
    Open(Status),
}

pub struct Inquiry<'a> {
    pub program: &'a Program,
    pub options: Options,
    pub tolerance: Tolerance,
    pub watch: Watch<'a>,
    /// Those of the whole solve, which its limit applies to.
    pub iterations: usize,
}

impl Inquiry<'_> {
    /// A ray of descent, `found` already or not, shows that a problem is unbounded only together
    /// with a feasible point.
    pub fn settle(&mut self, found: Option<Vec<f64>>) -> Result<Verdict> {
        let program = self.program;
        let nearest = self.nearest_point()?;
        let mut point = Point::origin(program);
        point.x = nearest.x;
        point.multiply(program);
        if Errors::at(&point, program, &self.tolerance).relative[0] > self.tolerance.level {
            let Solution { dual, status, .. } = match nearest.status {
                Status::Infeasible => Solution { x: Vec::new(), ..nearest },
                _ => self.least_violation()?,
            };
            let proof = rays::check_infeasibility(program, &dual, &|| self.watch.should_stop());
            return Ok(proof.map_or(Verdict::Open(status), Verdict::Infeasible));
        }
        let ray = match found {
            Some(ray) => Ok(ray),
            None => self.find_ray()?,
        };
        Ok(ray.map_or_else(Verdict::Open, |ray| Verdict::Unbounded(point, ray)))
    }

    /// The same for a problem that seems to be solved. `None` unless a ray shows that it is not.
    pub fn refute(&mut self) -> Result<Option<Verdict>> {
        self.find_ray()?.ok().map(|ray| self.settle(Some(ray))).transpose()
    }

    /// A ray of descent, or how the search for one ended. Variables whose costs are lost beside the
    /// others' get a search of their own.
    fn find_ray(&mut self) -> Result<std::result::Result<Vec<f64>, Status>> {
        let (program, mut ceiling) = (self.program, array::max_norm(&self.program.q));
        loop {
            let Solution { x, status, .. } = self.steepest_ray(ceiling)?;
            let ray = rays::check_descent(program, &x, &|| self.watch.should_stop());
            let faint = program.q.iter().map(|q| q.abs()).filter(|&cost| cost < FAINT * ceiling);
            ceiling = faint.fold(0.0, f64::max);
            if ray.is_some()
                || ceiling == 0.0
                || matches!(status, Status::MaxIter | Status::TimeLimit)
            {
                return Ok(ray.ok_or(status));
            }
        }
    }

    /// Minimizes ‖x‖ under the constraints.
    fn nearest_point(&mut self) -> Result<Solution> {
        let (program, n) = (self.program, self.program.variables());
        let p = Sparse::from_rows((0..n).map(|j| [(j, 1.0)]));
        let a = Sparse::from_rows((0..program.rows()).map(|i| program.row(i)));
        let vectors = [vec![0.0; n], program.l.clone(), program.u.clone()];
        self.solve(p, a, vectors, (1e-3 * self.tolerance.level).clamp(SHARP, 1e-9))
    }

    /// Minimizes the sum of the violations, with a variable for each side of each row.
    fn least_violation(&mut self) -> Result<Solution> {
        let (program, n, m) = (self.program, self.program.variables(), self.program.rows());
        let row = |i| program.row(i).chain([(n + i, 1.0), (n + m + i, -1.0)]);
        let mut a = Sparse::from_rows((0..m).map(row));
        (n..n + 2 * m).for_each(|j| a.push_row([(j, 1.0)]));
        let vectors = [(&vec![0.0; n], 1.0), (&program.l, 0.0), (&program.u, f64::INFINITY)]
            .map(|(head, rest)| [&head[..], &vec![rest; 2 * m]].concat());
        let mut solution = self.solve(Sparse::zeros(n + 2 * m), a, vectors, SHARP)?;
        solution.dual.truncate(m);
        Ok(solution)
    }

    /// Minimizes qᵀd over the directions in the unit box that P and the bounds leave open. Variables
    /// that cost more than the `ceiling` stay at zero.
    fn steepest_ray(&mut self, ceiling: f64) -> Result<Solution> {
        let (program, n) = (self.program, self.program.variables());
        let widths: Vec<f64> = program.q.iter().map(|q| f64::from(q.abs() <= ceiling)).collect();
        let is_free = |&(j, _): &(usize, f64)| widths[j] > 0.0;
        let mut a = Sparse::from_rows((0..program.rows()).map(|i| program.row(i).filter(is_free)));
        (0..n).for_each(|j| a.push_row(program.p.entries(j).filter(is_free)));
        (0..n).for_each(|j| a.push_row([(j, 1.0)]));
        let [l, u] = [(&program.l, -1.0), (&program.u, 1.0)].map(|(bounds, side)| {
            let cone = bounds.iter().map(|&bound| if bound.is_finite() { 0.0 } else { bound });
            cone.chain(vec![0.0; n]).chain(widths.iter().map(|width| side * width)).collect()
        });
        let q = program.q.iter().zip(&widths).map(|(q, width)| q * width).collect();
        let mut solution = self.solve(Sparse::zeros(n), a, [q, l, u], SHARP)?;
        array::update(&mut solution.x, [&widths], |d, [width]| d * width);
        Ok(solution)
    }

    fn solve(
        &mut self,
        p: Sparse,
        a: Sparse,
        vectors: [Vec<f64>; 3],
        tol: f64,
    ) -> Result<Solution> {
        let mut watch = self.watch;
        let control = &mut watch.control;
        control.max_iter = control.max_iter.map(|most| most - self.iterations);
        (control.tol, control.trace, control.callback) = (tol, false, None);
        let mut solver = Solver::assemble(Program::new(p, a, 0.0), vectors, self.options, &watch)?;
        let solution = solver.run(Tolerance::new(tol, None), &watch, (None, None))?.0;
        self.iterations += solution.iterations;
        Ok(solution)
    }
}
