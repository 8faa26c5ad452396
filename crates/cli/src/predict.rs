//! `fenchel predict`

use std::io::Write;
use std::path::PathBuf;

use fenchel::Status;
use fenchel::linear::{Coefficients, Loss};
use fenchel_io::{Features, LinearModel, Nonzeros, Output, Place, Schema};

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::matrix::OwnedMatrix;
use crate::{Exit, console, predictions};

#[derive(clap::Args)]
pub struct Args {
    /// A model saved by `fenchel fit -o`
    model: PathBuf,
    /// Write the predictions here [default: standard output]
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: &Args) -> Result<Exit> {
    let inputs: Vec<_> = args.input.files.iter().chain([&args.model]).collect();
    let output = args.output.as_ref().map(|path| Output::new(path, &inputs)).transpose()?;
    let model = LinearModel::read(&args.model)?;
    let loss = loss_of(&model).map_err(|reason| Place::file(&args.model).error(reason))?;
    if model.status != Status::Converged.as_str() {
        console::say("warning", format!("this model's fit did not converge ({})", model.status));
    }
    let scores = args.input.in_parallel(|| scores(&model, &args.input))?;
    let write = |out: &mut dyn Write| predictions::write(&scores, loss, &model.classes, out);
    match output {
        Some(output) => output.stage(|out| write(out))?.commit()?,
        None => console::print(write)?,
    }
    Ok(Exit::Success)
}

fn loss_of(model: &LinearModel) -> std::result::Result<Loss<'static>, String> {
    let loss = Loss::named(&model.loss, 0.0);
    match (
        loss.ok_or_else(|| format!("the model's loss cannot be read: {:?}", model.loss))?,
        &model.classes[..],
    ) {
        (loss @ Loss::Squared, []) | (loss @ Loss::Logistic, [_, _]) => Ok(loss),
        _ => Err("the model is damaged: its classes do not go with its loss".into()),
    }
}

/// Xw + b for each row of the files, whose columns are lined up with the model's features.
fn scores(model: &LinearModel, input: &Input) -> Result<Vec<f64>> {
    let mut request = input.request();
    match &model.features {
        Schema::Named { names } => request.features = Some(names.clone()),
        Schema::Indexed { index_base, .. } => {
            _ = request.dialect.index_base.get_or_insert(*index_base)
        }
    }
    let data = input.read(&request)?;
    let Nonzeros { mut indices, values } = model.coefficients.clone();
    let x = match (data.features, &model.features) {
        (Features::Dense { names, values }, Schema::Named { .. }) => {
            OwnedMatrix::dense(values, data.rows, names.len())
        }
        (Features::Sparse { mut matrix, .. }, &Schema::Indexed { count, .. }) => {
            if matrix.columns > count {
                console::say(
                    "note",
                    "features past the last that the model saw are given no weight",
                );
            }
            // Only the columns with a coefficient matter, however large their indices are.
            matrix.keep_columns(&indices);
            indices = (0..indices.len()).collect();
            OwnedMatrix::sparse(matrix)
        }
        (Features::Dense { .. }, _) => return Err(mismatch("LIBSVM data", "a table")),
        (Features::Sparse { .. }, _) => return Err(mismatch("a table", "LIBSVM data")),
    };
    let x = x.view()?;
    Ok(Coefficients { features: x.columns(), indices, values, intercept: model.intercept }
        .predict(&x)?)
}

fn mismatch(fitted: &str, given: &str) -> Failure {
    Failure::Input(format!("the model was fitted to {fitted}, but this is {given}"))
}
