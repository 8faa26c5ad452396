//! When a run is examined for having no solution, and with what verdict.

use fenchel_core::{Certificate, Form, Proof, Result, Status, Watch};
use fenchel_kernels::{Real, array};

use super::{Certifier, hopeless};
use crate::parts::{Part, Structure};

/// A feasible point this many times larger than the data suggest has run off to infinity: once its
/// method has failed, and at any time.
const ASTRAY: [f64; 2] = [1e12, 1e30];

/// A point and what holds there.
pub type Judged<'j, T> = (&'j [T], Certificate);

pub struct Inquiry<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// The infeasibility and the point at the last inquiry.
    infeasibility: f64,
    earlier: Vec<T>,
    buffer: Vec<T>,
}

impl<'p, T: Real> Inquiry<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>) -> Self {
        Self {
            structure,
            infeasibility: f64::INFINITY,
            earlier: structure.zeros(),
            buffer: structure.zeros(),
        }
    }

    /// Whether every function is from the catalogue, and so may be evaluated far from the iterates.
    fn is_known(&self) -> bool {
        let is_known =
            |part: &Part<T>| part.function.as_conjugate().is_some() || part.hessian().is_some();
        self.structure.parts.iter().all(is_known)
    }

    /// Looks at the `best` point and the `latest`, with at most `budget` steps of its own.
    pub fn verdict(
        &mut self,
        certifier: &mut Certifier<T>,
        ((best, certificate), latest): (Judged<T>, &[T]),
        (budget, has_failed): (usize, bool),
        watch: &Watch,
    ) -> Result<Option<Status>> {
        let (tol, primal, infeasibility) =
            (watch.control.tol, &mut certifier.primal, certificate.infeasibility);
        let is_stuck =
            infeasibility > tol && (has_failed || infeasibility > 0.5 * self.infeasibility);
        if is_stuck && hopeless::is_infeasible(self.structure, primal, best, budget, watch)? {
            return Ok(Some(Status::Infeasible));
        }
        let may_fall = !self.structure.parts.iter().all(|part| part.properties.bounded_below);
        if may_fall && certifier.lower == f64::NEG_INFINITY && !certificate.objective.is_nan() {
            let limit = ASTRAY[usize::from(!has_failed)].min(T::EPSILON.powi(-3));
            let is_astray =
                infeasibility <= tol && array::norm(best) > limit * self.structure.scales()?.point;
            if is_astray
                || (self.is_known()
                    && hopeless::is_unbounded(primal, latest, &mut self.earlier, tol)?)
            {
                return Ok(Some(Status::Unbounded));
            }
        }
        if has_failed
            && infeasibility <= tol
            && self.only_flattens(certifier, (best, certificate), tol)?
        {
            return Ok(Some(Status::Unbounded));
        }
        array::copy(&mut self.earlier, latest);
        self.infeasibility = infeasibility;
        Ok(None)
    }

    /// Whether a point looks optimal only because a loss flattens out towards
    /// infinity.
    pub fn only_flattens(
        &mut self,
        certifier: &mut Certifier<T>,
        (x, certificate): Judged<T>,
        tol: f64,
    ) -> Result<bool> {
        let never_flat = |part: &Part<T>| {
            let is_piecewise = || matches!(part.form(), Some(Form::Ramps(_)));
            part.is_smooth()
                && part.properties.convex
                && !part.properties.coercive
                && !is_piecewise()
        };
        let is_suspect =
            certificate.proof == Proof::Residual || certificate.gap >= certificate.objective;
        if !(is_suspect && self.is_known() && self.structure.parts.iter().any(never_flat)) {
            return Ok(false);
        }
        hopeless::only_flattens(
            &mut certifier.primal,
            x,
            &mut self.buffer,
            certifier.dual.at_zero,
            tol,
        )
    }
}
