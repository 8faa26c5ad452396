//! `fenchel fit`

mod args;
mod classes;
mod groups;
mod outputs;
mod plot;
mod recipe;
mod report;
mod solve;
mod table;
mod terms;
mod training;

use fenchel::{Communicator, Status};
use fenchel_io::Staged;

pub use args::Args;
use outputs::Outputs;
use recipe::Recipe;
use report::Report;
use terms::Terms;
use training::Training;

use crate::failure::Result;
use crate::ranks::{relay, together};
use crate::{Exit, console, predictions};

/// Each rank reads and fits its share of the rows, and rank 0 reports.
pub fn run(args: &Args, comm: &dyn Communicator) -> Result<Exit> {
    let recipe = Recipe::new(args)?;
    args.input.in_parallel(comm, || {
        let ((outputs, training, terms, outcome), traffic) = together(comm, |team| {
            let outputs = (team.rank() == 0).then(|| Outputs::check(args)).transpose()?;
            let training = Training::read(args, &recipe, team)?;
            let terms = Terms::new(args, recipe, &training)?;
            let outcome = solve::solve(args, &terms, &training, team)
                .map_err(|failure| training.reword(failure))?;
            Ok((outputs, training, terms, outcome))
        })?;
        let report = Report::new(args, &terms, &training, &outcome, traffic);
        together(comm, |team| publish(&report, outputs.as_ref(), team))?;

        report.warnings().iter().for_each(|warning| console::say("warning", warning));
        Ok(if outcome.status() == Status::Converged { Exit::Success } else { Exit::NotConverged })
    })
}

/// Prints the report and writes the files, on the rank that has the `outputs`.
fn publish(report: &Report, outputs: Option<&Outputs>, comm: &dyn Communicator) -> Result<()> {
    let Report { args, training, outcome, model, .. } = report;
    let validation = outcome.validation.as_ref().filter(|_| args.predictions.is_some());
    let width = model.predictors.len();
    let own =
        validation.map(|all| predictions::with_gaps(&all.predictions, width, &training.dropped));
    let lengths = || training.read_by_rank.iter().map(|rows| rows * width);
    let mut held_out = own.iter().flat_map(|own| relay(comm, own, lengths()));
    // No file is replaced until all that can fail has succeeded.
    let staged = outputs.map(|outputs| outputs.stage(report, &mut held_out));
    // No rank is left waiting to send, whatever has become of the files.
    held_out.try_for_each(|part| part.map(drop))?;
    let Some(staged) = staged.transpose()? else { return Ok(()) };
    console::print(|out| if args.json { report.write_json(out) } else { report.write_text(out) })?;
    Ok(staged.into_iter().try_for_each(Staged::commit)?)
}
