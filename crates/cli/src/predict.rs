//! `fenchel predict`

use std::io::Write;
use std::path::PathBuf;

use fenchel::Status;
use fenchel::distributed::Alone;
use fenchel::linear::SavedModel;
use fenchel_io::{LinearModel, Missing, Output, Request, is_npy};

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::{Exit, console, predictions};

#[derive(clap::Args)]
pub struct Args {
    /// A model saved by `fenchel fit -o`
    model: PathBuf,
    /// Write the predictions here [default: standard output]
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// The column or .npy file of offsets [default: the column that the model was fitted with]
    #[arg(long, value_name = "COLUMN")]
    offset: Option<String>,
    /// Take the offsets to be 0, which predicts counts for each unit of exposure
    #[arg(long, conflicts_with = "offset")]
    no_offset: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut inputs = args.input.paths(&args.offset);
    inputs.push(&args.model);
    let output = args.output.as_ref().map(|path| Output::new(path, &inputs)).transpose()?;
    let model = SavedModel::load(&args.model)?;
    let status = &model.contents().status;
    if status != Status::Converged.as_str() {
        console::say("warning", format!("this model's fit did not converge ({status})"));
    }
    let offset = offset(args, model.contents())?;
    let scores = args.input.in_parallel(&Alone, || scores(&model, &args.input, offset))?;
    let write = |out: &mut dyn Write| predictions::write(&scores, &model, out);
    match output {
        Some(output) => output.stage(|out| write(out))?.commit()?,
        None => console::print(write)?,
    }
    Ok(Exit::Success)
}

/// Where the offsets are found, if there are any.
fn offset(args: &Args, model: &LinearModel) -> Result<Option<String>> {
    match (&args.offset, &model.offset) {
        (Some(_), None) => Err(Failure::Usage("--offset: the model was fitted with none".into())),
        (Some(given), _) => Ok(Some(given.clone())),
        (None, _) if args.no_offset => Ok(None),
        // The training rows' file says nothing of these rows.
        (None, Some(file)) if is_npy(file) => Err(Failure::Usage(format!(
            "the model was fitted with the offsets in {file}; pass --offset, or --no-offset"
        ))),
        (None, column) => Ok(column.clone()),
    }
}

/// For each row of the files, the offset plus each predictor's xᵀw + b. Those of a row that is left
/// out are NaN.
fn scores(model: &SavedModel, input: &Input, offset: Option<String>) -> Result<Vec<f64>> {
    let mut request = Request { offset, ..model.request(input.request()) };
    match (&input.missing, &model.contents().means) {
        (Some(Missing::Mean), None) => {
            return Err(Failure::Usage(
                "--missing mean: the model has no means; fit it with --missing mean".into(),
            ));
        }
        (None | Some(Missing::Mean), _) => {}
        (Some(chosen), _) => request.missing = chosen.clone(),
    }
    let mut data = input.read(&request, &Alone)?;
    let dropped = std::mem::take(&mut data.dropped);
    let (scores, notes) = model.scores_of(data)?;
    notes.iter().for_each(|note| console::say("note", note));
    Ok(predictions::with_gaps(&scores, model.contents().predictors.len(), &dropped).into_owned())
}
