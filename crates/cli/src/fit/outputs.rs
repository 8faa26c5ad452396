//! The files that a fit writes.

use std::io::{self, Write};
use std::path::PathBuf;

use fenchel::linear::SavedModel;
use fenchel_io::{Output, Staged};

use super::report::Report;
use super::{Args, plot};
use crate::failure::{Failure, Result};
use crate::predictions;

pub struct Outputs {
    model: Option<Output>,
    plot: Option<Output>,
    predictions: Option<Output>,
}

impl Outputs {
    /// Finds a bad path before the time is spent on a fit.
    pub fn check(args: &Args) -> Result<Self> {
        let inputs = args.input.paths(args.target.iter().chain(&args.weights).chain(&args.offset));
        let check = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| Output::new(path, &inputs)).transpose()
        };
        let (model, plot, predictions) =
            (check(&args.output)?, check(&args.plot)?, check(&args.predictions)?);
        // The library writes this one.
        let checkpoint = check(&args.checkpoint)?;
        let all: Vec<_> =
            [&model, &plot, &predictions, &checkpoint].into_iter().flatten().collect();
        if (1..all.len()).any(|last| all[..last].iter().any(|other| other.collides_with(all[last])))
        {
            return Err(Failure::Usage(
                "-o, --plot, --predictions and --checkpoint must name different files".into(),
            ));
        }
        Ok(Self { model, plot, predictions })
    }

    /// Writes the files under temporary names. `held_out` has each rank's predictions in turn.
    pub fn stage(
        &self,
        report: &Report,
        held_out: impl Iterator<Item = fenchel::Result<Vec<f64>>>,
    ) -> Result<Vec<Staged<'_>>> {
        let mut staged = Vec::new();
        if let Some(output) = &self.model {
            staged.push(output.stage(|out| report.model.write(out))?);
        }
        if let Some(output) = &self.plot {
            staged.push(output.stage(|out| {
                out.write_all(plot::draw(report).map_err(io::Error::other)?.as_bytes())
            })?);
        }
        if let Some(output) = &self.predictions {
            let model = SavedModel::try_from(report.model.clone())?;
            staged.push(output.stage(|out| predictions::write_parts(held_out, &model, out))?);
        }
        Ok(staged)
    }
}
