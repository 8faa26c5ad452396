//! `fenchel predict`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use fenchel::Status;
use fenchel::distributed::Alone;
use fenchel::linear::{Coefficients, Loss};
use fenchel_io::{Features, LinearModel, Missing, Output, Place, Request, Schema, is_npy};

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
    let model = LinearModel::read(&args.model)?;
    let loss = loss_of(&model).map_err(|reason| Place::file(&args.model).error(reason))?;
    if model.status != Status::Converged.as_str() {
        console::say("warning", format!("this model's fit did not converge ({})", model.status));
    }
    let offset = offset(args, &model)?;
    let scores = args.input.in_parallel(&Alone, || scores(&model, &args.input, offset))?;
    let write = |out: &mut dyn Write| predictions::write(&scores, loss, &model, out);
    match output {
        Some(output) => output.stage(|out| write(out))?.commit()?,
        None => console::print(write)?,
    }
    Ok(Exit::Success)
}

/// The model's loss. Its delta or quantile has no bearing on predictions.
fn loss_of(model: &LinearModel) -> std::result::Result<Loss<'static>, String> {
    let (classes, predictors) = (model.classes.len(), model.predictors.len());
    let unknown = || format!("the model's loss, {:?}, is unknown", model.loss);
    let loss = Loss::named(&model.loss, classes as f64).ok_or_else(unknown)?;
    let agree = match loss {
        Loss::Logistic => (classes, predictors) == (2, 1),
        Loss::Multinomial { .. } | Loss::CrammerSinger { .. } => classes == predictors,
        _ => loss.is_classifier() == (classes > 0),
    };
    agree.then_some(loss).ok_or("the model is damaged: its classes do not go with its loss".into())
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

/// What finds the model's features in the files.
fn request(model: &LinearModel, input: &Input) -> Result<Request> {
    let mut request = input.request();
    request.features = model.columns();
    request.categories = model.categories.iter().map(|category| category.column.clone()).collect();
    if let Schema::Indexed { count, index_base } = model.features {
        request.dialect.index_base.get_or_insert(index_base);
        request.fewest_columns = count;
    }
    match (&input.missing, &model.means) {
        (None | Some(Missing::Mean), Some(means)) => request.missing = Missing::Fill(means.clone()),
        (Some(Missing::Mean), None) => {
            return Err(Failure::Usage(
                "--missing mean: the model has no means; fit it with --missing mean".into(),
            ));
        }
        _ => {}
    }
    Ok(request)
}

/// For each row of the files, whose columns are lined up with the model's features, the offset
/// plus each predictor's xᵀw + b. Those of a row that is left out are NaN.
fn scores(model: &LinearModel, input: &Input, offset: Option<String>) -> Result<Vec<f64>> {
    let data = input.read(&Request { offset, ..request(model, input)? }, &Alone)?;
    let levels: Vec<_> = data.categories.into_iter().map(|category| category.levels).collect();
    let (model, notes) = &model.with_levels(&levels);
    notes.iter().for_each(|note| console::say("note", note));
    let (x, column_of) = line_up(data.features, data.rows, model)?;
    let (x, width) = (x.view()?, model.predictors.len());
    let mut scores = vec![0.0; data.rows * width];
    for (k, predictor) in model.predictors.iter().enumerate() {
        let (stored, mut w) = (&predictor.coefficients, vec![0.0; x.columns()]);
        for (&feature, &value) in stored.indices.iter().zip(&stored.values) {
            w[column_of(feature)] = value;
        }
        let column = Coefficients::from_dense(&w, predictor.intercept).predict(&x)?;
        for (row, score) in column.into_iter().enumerate() {
            scores[row * width + k] = data.offsets.as_ref().map_or(score, |all| score + all[row]);
        }
    }
    Ok(predictions::with_gaps(&scores, width, &data.dropped).into_owned())
}

/// Gives the column of a feature that has a coefficient.
type ColumnOf = Box<dyn Fn(usize) -> usize>;

fn line_up(
    features: Features,
    rows: usize,
    model: &LinearModel,
) -> Result<(OwnedMatrix, ColumnOf)> {
    match (features, &model.features) {
        (Features::Dense { names, values }, Schema::Named { .. }) => {
            Ok((OwnedMatrix::dense(values, rows, names.len()), Box::new(|feature| feature)))
        }
        (Features::Indicators { matrix, .. }, _) => {
            Ok((OwnedMatrix::sparse(matrix), Box::new(|feature| feature)))
        }
        (Features::Array { columns, array, .. }, Schema::Named { .. }) => {
            Ok((OwnedMatrix::Array(array), Box::new(move |feature| columns[feature])))
        }
        (Features::Sparse { mut matrix, .. }, &Schema::Indexed { count, .. }) => {
            if matrix.columns > count {
                console::say(
                    "note",
                    "features past the last that the model saw are given no weight",
                );
            }
            // Only the columns with a coefficient matter, however large their indices are.
            let used = model.predictors.iter().flat_map(|p| &p.coefficients.indices);
            let used: Vec<_> = used.copied().collect::<BTreeSet<_>>().into_iter().collect();
            matrix.keep_columns(&used);
            let column_of = move |feature| used.partition_point(|&other| other < feature);
            Ok((OwnedMatrix::sparse(matrix), Box::new(column_of)))
        }
        (Features::Sparse { .. }, _) => Err(mismatch("a table or an array", SPARSE)),
        (Features::Dense { .. }, _) => Err(mismatch(SPARSE, "a table")),
        (Features::Array { .. }, _) => Err(mismatch(SPARSE, "an array")),
    }
}

const SPARSE: &str = "LIBSVM data or a sparse matrix";

fn mismatch(fitted: &str, given: &str) -> Failure {
    Failure::Input(format!("the model was fitted to {fitted}, but this is {given}"))
}
