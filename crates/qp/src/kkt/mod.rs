//! The linear system that every factoring method solves, with its own weights W and shift ρ:
//!
//! (P + ρI)·dx + Aᵀ·dy = rx,  A·dx − W⁻¹·dy = ry
//!
//! Rows with one entry are eliminated into the diagonal. The pattern does not depend on W.

mod dense;

use std::sync::Arc;

use fenchel_kernels::{Interrupted, Stop, vector};

use crate::array;
use crate::ldl::{Ldl, Symbolic, Triangle};
use crate::program::Program;
use dense::Condensed;

/// A weight this far below the unit leaves its row out.
pub const ABSENT: f64 = 1e-40;
const MOST_REFINEMENTS: usize = 4;

enum Factor {
    /// With the entries below the diagonal, and the diagonal of P.
    Sparse {
        ldl: Ldl,
        values: Vec<f64>,
        curvatures: Vec<f64>,
    },
    Dense(Condensed),
}

impl Factor {
    fn sparse(program: &Program, old: Option<&Self>, bytes: usize, stop: Stop) -> Option<Self> {
        let (lower, curvatures): (Vec<_>, _) =
            (0..program.variables()).map(|j| program.p.split_row(j)).unzip();
        let (pattern, values) = Triangle::gather(lower.into_iter().chain(program.general.iter()));
        let symbolic = match old {
            Some(Self::Sparse { ldl, .. }) if ldl.symbolic.pattern == pattern => {
                Arc::clone(&ldl.symbolic)
            }
            _ => Arc::new(Symbolic::new(pattern, bytes, stop)?),
        };
        Some(Self::Sparse { ldl: Ldl::new(symbolic), values, curvatures })
    }

    fn solve(&mut self, program: &Program, weights: &[f64], b: &mut [f64]) {
        match self {
            Self::Sparse { ldl, .. } => ldl.solve(b),
            Self::Dense(condensed) => condensed.solve(program, weights, b),
        }
    }
}

pub struct Kkt {
    factor: Factor,
    /// What was factored. The shift is NaN if nothing was.
    shift: f64,
    weights: Vec<f64>,
    /// The diagonal without that of P.
    floors: Vec<f64>,
    /// Whether rounding has destroyed a pivot.
    pub is_damaged: bool,
    /// The reduced system's right-hand side, solution and residual, and room for one more vector.
    given: Vec<f64>,
    solved: Vec<f64>,
    residual: Vec<f64>,
    spare: Vec<f64>,
}

impl Kkt {
    /// `None` if the factor would take more than so many `bytes`, or if it was stopped. An `old`
    /// system with the same pattern lends its analysis.
    pub fn new(program: &Program, old: Option<&Self>, bytes: usize, stop: Stop) -> Option<Self> {
        let factor = match Condensed::suits(program, bytes) {
            true => Factor::Dense(Condensed::default()),
            false => Factor::sparse(program, old.map(|old| &old.factor), bytes, stop)?,
        };
        let size = program.variables() + program.general.rows();
        let [floors, given, solved, residual, spare] = [(); 5].map(|()| vec![0.0; size]);
        let (shift, weights, is_damaged) = (f64::NAN, vec![0.0; program.rows()], false);
        Some(Self { factor, shift, weights, floors, is_damaged, given, solved, residual, spare })
    }

    /// The time of a factorization and of a solve, in entries of a sparse product.
    pub fn costs(&self, program: &Program) -> (usize, usize) {
        let (n, m) = (program.variables(), program.general.rows());
        let (products, read) = match &self.factor {
            Factor::Sparse { ldl, .. } => (ldl.symbolic.products, ldl.symbolic.fill),
            Factor::Dense(_) => ((n * n / 2).saturating_mul(m + n / 3), n * (m + n / 2) / 2),
        };
        (products / 12 + 3 * read, read + 8 * (n + m))
    }

    pub fn is_factored(&self) -> bool {
        !self.shift.is_nan()
    }

    /// Factors the system, unless it is the one that was factored last.
    pub fn factor(
        &mut self,
        program: &Program,
        shift: f64,
        weights: &[f64],
        stop: Stop,
    ) -> Result<(), Interrupted> {
        if shift == self.shift && weights == self.weights {
            return Ok(());
        }
        self.shift = f64::NAN;
        self.weights.copy_from_slice(weights);
        let (top, bottom) = self.floors.split_at_mut(program.variables());
        let (general, singles) = weights.split_at(bottom.len());
        top.fill(shift);
        program
            .singles
            .iter()
            .zip(singles)
            .for_each(|(a, w)| top[a.column] += a.value * a.value * w);
        bottom.iter_mut().zip(general).for_each(|(entry, weight)| *entry = -1.0 / weight);
        self.is_damaged = match &mut self.factor {
            Factor::Dense(condensed) => condensed.factor(program, top, general, stop)?,
            Factor::Sparse { ldl, values, curvatures } => {
                self.spare.copy_from_slice(&self.floors);
                self.spare.iter_mut().zip(curvatures).for_each(|(entry, p)| *entry += *p);
                ldl.factor(values, &self.spare, &self.floors, stop)? > 0
            }
        };
        self.shift = shift;
        Ok(())
    }

    /// Replaces rx and ry by dx and dy. With `goals` for the errors in the two equations, it
    /// refines the solution and returns the larger error as a multiple of its goal.
    pub fn solve(
        &mut self,
        program: &Program,
        x: &mut [f64],
        y: &mut [f64],
        goals: Option<[f64; 2]>,
    ) -> f64 {
        let (general, singles) = y.split_at_mut(program.general.rows());
        let (top, bottom) = self.solved.split_at_mut(x.len());
        top.copy_from_slice(x);
        bottom.copy_from_slice(general);
        for ((a, w), ry) in
            program.singles.iter().zip(&self.weights[general.len()..]).zip(&*singles)
        {
            top[a.column] += a.value * w * ry;
        }
        goals.inspect(|_| self.given.copy_from_slice(&self.solved));
        self.factor.solve(program, &self.weights, &mut self.solved);
        let error = goals.map_or(0.0, |goals| self.refine(program, goals));
        x.copy_from_slice(&self.solved[..x.len()]);
        general.copy_from_slice(&self.solved[x.len()..]);
        for ((a, w), y) in program.singles.iter().zip(&self.weights[general.len()..]).zip(singles) {
            *y = w * (a.value * x[a.column] - *y);
        }
        error
    }

    fn refine(&mut self, program: &Program, goals: [f64; 2]) -> f64 {
        let mut error = self.measure(program, goals);
        for _ in 0..MOST_REFINEMENTS {
            if error <= 1.0 {
                break;
            }
            self.spare.copy_from_slice(&self.solved);
            self.factor.solve(program, &self.weights, &mut self.residual);
            vector::axpy(1.0, &self.residual, &mut self.solved);
            let refined = self.measure(program, goals);
            if refined < 0.25 * error {
                error = refined;
                continue;
            }
            if refined < error {
                return refined;
            }
            self.solved.copy_from_slice(&self.spare);
            break;
        }
        error
    }

    /// Sets the residual. What is within the rounding of its own row does not count as an error.
    fn measure(&mut self, program: &Program, goals: [f64; 2]) -> f64 {
        let n = program.variables();
        let ((x, y), (top, bottom)) = (self.solved.split_at(n), self.residual.split_at_mut(n));
        program.p.multiply(x, top);
        program.general.add_transposed(y, top);
        program.general.multiply(x, bottom);
        let inputs = [&self.given[..], &self.floors, &self.solved];
        array::update(&mut self.residual, inputs, |sum, [b, floor, x]| (b - floor * x) - sum);
        let errors = [0..n, n..self.given.len()].map(|rows| {
            let inputs = [&self.residual[rows.clone()], &self.given[rows]];
            array::largest(inputs, |[residual, b]| residual.abs() - 4.0 * f64::EPSILON * b.abs())
        });
        let error = (errors[0] / goals[0]).max(errors[1] / goals[1]);
        if (errors[0] + errors[1]).is_nan() { f64::INFINITY } else { error }
    }
}
