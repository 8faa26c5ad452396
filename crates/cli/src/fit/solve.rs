//! Runs the fits that the options ask for, and shows their progress.

use std::ops::ControlFlow;
use std::time::Instant;

use fenchel::linear::{
    self, CrossValidation, Dataset, Estimator, Fit, Fold, Objective, Options, Rule, Scoring,
    Strength, Validation,
};
use fenchel::{Communicator, Progress, Status};

use super::Args;
use super::terms::Terms;
use super::training::Training;
use crate::console;
use crate::failure::{Failure, Result};
use crate::numbers::counted;

const FOLDS: usize = 5;

/// All that was computed.
pub struct Outcome {
    pub fit: Fit,
    pub validation: Option<CrossValidation>,
    /// The fits on all rows along the grid, if a plot needs them.
    pub path: Vec<Fit>,
    /// The columns' standard deviations, if a plot needs them.
    pub deviations: Vec<f64>,
}

impl Outcome {
    pub fn unconverged_folds(&self) -> impl Iterator<Item = &Fit> {
        let fits =
            self.validation.iter().flat_map(|validation| validation.fold_fits.iter().flatten());
        fits.filter(|fit| fit.status != Status::Converged)
    }

    /// Converged only if the fits that chose the strength are too.
    pub fn status(&self) -> Status {
        match (self.fit.status, self.unconverged_folds().next()) {
            (Status::Converged, Some(fold)) => fold.status,
            (status, _) => status,
        }
    }
}

/// The strengths that were cross-validated.
pub fn alphas(validation: &CrossValidation) -> Vec<f64> {
    validation.fold_fits[0].iter().map(|fit| fit.alpha).collect()
}

pub fn solve(
    args: &Args,
    terms: &Terms,
    training: &Training,
    comm: &dyn Communicator,
) -> Result<Outcome> {
    let data = &training.dataset()?;
    let solver = Solver { args, terms, training, data, comm, start: Instant::now() };
    let grid =
        if args.alpha.is_none() || args.plot.is_some() { solver.grid()? } else { Vec::new() };
    let (fit, validation) = match args.alpha {
        Some(alpha) if !args.cross_validates() => (solver.fit(alpha)?, None),
        alpha => {
            let validation =
                solver.cross_validate(if alpha.is_some() { alpha.as_slice() } else { &grid })?;
            (validation.fit.clone(), Some(validation))
        }
    };
    let (path, deviations) = match args.plot {
        Some(_) => (solver.path(&grid)?, linear::deviations(&data.x, comm)?),
        None => Default::default(),
    };
    Ok(Outcome { fit, validation, path, deviations })
}

struct Solver<'a> {
    args: &'a Args,
    terms: &'a Terms,
    training: &'a Training,
    data: &'a Dataset<'a>,
    comm: &'a dyn Communicator,
    start: Instant,
}

impl<'a> Solver<'a> {
    /// The user's options, with the time that is left.
    fn options<'o>(&'o self) -> Options<'o> {
        let penalty_weights = self.terms.penalty_weights.as_deref();
        let comm = (self.comm.size() > 1).then_some(self.comm);
        let mut options = Options { penalty_weights, comm, ..self.args.options() };
        options.control.time_limit =
            self.args.time_limit.map(|limit| limit.saturating_sub(self.start.elapsed()));
        options
    }

    fn objective(&self, alpha: f64) -> Objective<'a> {
        Objective {
            loss: self.terms.loss(),
            penalty: self.terms.penalty(),
            strength: Strength::PerSample(alpha),
        }
    }

    fn objectives(&self, alphas: &[f64]) -> Vec<Objective<'a>> {
        alphas.iter().map(|&alpha| self.objective(alpha)).collect()
    }

    fn grid(&self) -> Result<Vec<f64>> {
        Ok(linear::default_grid(
            self.terms.loss(),
            self.terms.penalty(),
            self.data,
            &self.options(),
        )?)
    }

    fn fit(&self, alpha: f64) -> Result<Fit> {
        let bar = console::progress("fitting", None);
        let show = |progress: &Progress| {
            console::show_iteration(&bar, progress);
            Ok(ControlFlow::Continue(()))
        };
        let mut options = self.options();
        // Among ranks, a callback costs a round for each iteration.
        if options.comm.is_none() || !bar.is_hidden() {
            options.control.callback = Some(&show);
        }
        Ok(self.objective(alpha).fit_with(self.data, &options)?)
    }

    fn cross_validate(&self, alphas: &[f64]) -> Result<CrossValidation> {
        let (rows, seed) = (self.training.rows(), self.args.seed);
        let count = self.args.folds.map_or(FOLDS.min(rows).max(2), usize::from);
        if count > rows {
            let rows = counted(rows, "row");
            return Err(Failure::Input(format!(
                "{rows} cannot make {count} folds; lower --folds, or pass --alpha"
            )));
        }
        let loss = self.terms.recipe.loss;
        let strata = match loss.classifies() {
            true => &self.training.targets,
            false => &vec![0.0; self.data.x.rows()],
        };
        let folds = Fold::stratified_across(strata, count, seed, self.comm)?;
        let scoring = if loss.is_margin() { Scoring::Misclassification } else { Scoring::Deviance };
        let rule = if self.args.one_se { Rule::OneStandardError } else { Rule::Best };
        let validation = Validation { folds: &folds, scoring, rule };
        self.counting("cross-validating", count * alphas.len() + 1, |options| {
            linear::cross_validate(&self.objectives(alphas), self.data, &validation, options)
        })
    }

    fn path(&self, alphas: &[f64]) -> Result<Vec<Fit>> {
        self.counting("tracing the path", alphas.len(), |options| {
            // A checkpoint belongs to one list of strengths, which with --alpha is not the grid.
            let checkpoint = options.checkpoint.filter(|_| self.args.alpha.is_none());
            linear::path(&self.objectives(alphas), self.data, &Options { checkpoint, ..*options })
        })
    }

    /// Runs a job of `fits` fits under a progress bar.
    fn counting<T>(
        &self,
        task: &'static str,
        fits: usize,
        job: impl FnOnce(&Options) -> fenchel::Result<T>,
    ) -> Result<T> {
        let bar = console::progress(task, Some(fits));
        Ok(job(&Options { on_fit: Some(&|_| bar.inc(1)), ..self.options() })?)
    }
}
