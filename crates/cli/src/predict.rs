//! `fenchel predict`

use std::io::{self, Write};
use std::path::PathBuf;

use fenchel::distributed::Alone;
use fenchel::linear::SavedModel;
use fenchel::{Status, lowrank};
use fenchel_io::{LinearModel, Missing, Output, Place, Request, is_npy, versioned};

use crate::complete::{self, Pairs};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::{Exit, console, predictions};

#[derive(clap::Args)]
#[command(mut_arg("threads", |threads| threads.help("The number of threads [default: all cores]")))]
pub struct Args {
    /// A model saved by `fenchel fit -o` or `fenchel complete -o`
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
    #[command(flatten)]
    pairs: Pairs,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut inputs = args.input.paths(&args.offset);
    inputs.push(&args.model);
    let output = args.output.as_ref().map(|path| Output::new(path, &inputs)).transpose()?;
    let contents = versioned::load(&args.model)?;
    let write = match versioned::holds::<lowrank::Model>(&contents) {
        true => of_ratings(&versioned::parse(&contents, &args.model)?, args)?,
        false => of_linear(versioned::parse(&contents, &args.model)?, args)?,
    };
    match output {
        Some(output) => output.stage(|out| write(out))?.commit()?,
        None => console::print(write)?,
    }
    Ok(Exit::Success)
}

/// Writes the predictions.
type Writer = Box<dyn Fn(&mut dyn Write) -> io::Result<()>>;

fn of_ratings(model: &lowrank::Model, args: &Args) -> Result<Writer> {
    let Input { files, dialect, missing, ignore, .. } = &args.input;
    if args.offset.is_some() || args.no_offset || missing.is_some() {
        return Err(Failure::Usage("--offset, --no-offset and --missing are for linear models; this one takes --user and --item".into()));
    }
    warn_unless_converged(model.summary.status.as_str());
    Ok(Box::new(args.input.in_parallel(&Alone, || {
        complete::predict(model, complete::read(files, dialect, &args.pairs.columns(ignore))?)
    })?))
}

fn of_linear(model: LinearModel, args: &Args) -> Result<Writer> {
    if args.pairs.is_given() {
        return Err(Failure::Usage("--user and --item are for a model of ratings".into()));
    }
    let model =
        SavedModel::try_from(model).map_err(|error| Place::file(&args.model).error(error))?;
    warn_unless_converged(&model.contents().status);
    let offset = offset(args, model.contents())?;
    let scores = args.input.in_parallel(&Alone, || scores(&model, &args.input, offset))?;
    Ok(Box::new(move |out| predictions::write(&scores, &model, out)))
}

fn warn_unless_converged(status: &str) {
    if status != Status::Converged.as_str() {
        console::say("warning", format!("this model's fit did not converge ({status})"));
    }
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
