//! `fenchel fit`

mod args;
mod classes;
mod groups;
mod plot;
mod recipe;
mod report;
mod solve;
mod table;
mod terms;
mod training;

use std::io::{self, Write};
use std::path::PathBuf;

use fenchel::Status;
use fenchel_io::{Output, Staged};

pub use args::Args;
use recipe::Recipe;
use report::Report;
use terms::Terms;
use training::Training;

use crate::failure::{Failure, Result};
use crate::{Exit, console, predictions};

pub fn run(args: &Args) -> Result<Exit> {
    let recipe = Recipe::new(args)?;
    let outputs = Outputs::check(args)?;
    args.input.in_parallel(|| {
        let training = Training::read(args, &recipe)?;
        let terms = Terms::new(args, recipe, &training)?;
        let data = training.dataset()?;
        let outcome = solve::solve(args, &terms, &training, &data)?;
        let report = Report::new(args, &terms, &training, &outcome);

        // No file is replaced until all that can fail has succeeded.
        let staged = outputs.stage(&report, &data)?;
        console::print(
            |out| if args.json { report.write_json(out) } else { report.write_text(out) },
        )?;
        staged.into_iter().try_for_each(Staged::commit)?;

        report.warnings().iter().for_each(|warning| console::say("warning", warning));
        Ok(if outcome.status() == Status::Converged { Exit::Success } else { Exit::NotConverged })
    })
}

struct Outputs {
    model: Option<Output>,
    plot: Option<Output>,
    predictions: Option<Output>,
}

impl Outputs {
    /// Finds a bad path before the time is spent on a fit.
    fn check(args: &Args) -> Result<Self> {
        let inputs = args.input.paths(args.target.iter().chain(&args.weights).chain(&args.offset));
        let check = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| Output::new(path, &inputs)).transpose()
        };
        let (model, plot, predictions) =
            (check(&args.output)?, check(&args.plot)?, check(&args.predictions)?);
        let all: Vec<_> = [&model, &plot, &predictions].into_iter().flatten().collect();
        if (1..all.len()).any(|last| all[..last].iter().any(|other| other.collides_with(all[last])))
        {
            return Err(Failure::Usage(
                "-o, --plot and --predictions must name different files".into(),
            ));
        }
        Ok(Self { model, plot, predictions })
    }

    fn stage(&self, report: &Report, data: &fenchel::linear::Dataset) -> Result<Vec<Staged<'_>>> {
        let mut staged = Vec::new();
        if let Some(output) = &self.model {
            staged.push(output.stage(|out| report.model.write(out))?);
        }
        if let Some(output) = &self.plot {
            staged.push(output.stage(|out| {
                out.write_all(plot::draw(report, data).map_err(io::Error::other)?.as_bytes())
            })?);
        }
        if let (Some(output), Some(validation)) = (&self.predictions, &report.outcome.validation) {
            let (loss, model) = (report.terms.loss(), &report.model);
            staged.push(
                output
                    .stage(|out| predictions::write(&validation.predictions, loss, model, out))?,
            );
        }
        Ok(staged)
    }
}
