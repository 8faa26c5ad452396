//! `fenchel complete`

mod ratings;
mod report;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use fenchel::lowrank::{Labels, Method, Model, Observed, Options, complete_with};
use fenchel::{Control, Progress, Status};
use fenchel_io::{Output, Place, RatingColumns, Ratings, versioned};

pub use ratings::{Pairs, predict, read};
use report::Report;

use crate::failure::Result;
use crate::input::{DialectOptions, FORMATS, choice, on_pool};
use crate::limits::Limits;
use crate::names::one_of;
use crate::numbers::non_negative;
use crate::{Exit, console};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_arg("format", without_libsvm))]
pub struct Args {
    /// Tables of user, item and rating, perhaps .gz, .bz2 or .xz, or one .mtx, .npz or .npy matrix; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print, as CSV, each user's K best items among those that they have not rated
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Save the model here, for `fenchel predict`
    #[arg(short, long, value_name = "FILE.json")]
    output: Option<PathBuf>,
    /// Print the result as JSON, with any recommendations
    #[arg(long)]
    json: bool,

    /// Alternating least squares, or the convex problem with a nuclear norm
    #[arg(long, default_value = "als", value_parser = one_of::<Method>(Method::NAMES))]
    #[arg(help_heading = "Model")]
    method: Method,
    /// The number of components; for nuclear, the most [default: chosen on held-out ratings]
    #[arg(long, value_name = "N", help_heading = "Model")]
    rank: Option<usize>,
    /// The weight of their penalty [default: chosen on held-out ratings]
    #[arg(long, value_parser = non_negative, help_heading = "Model")]
    alpha: Option<f64>,
    /// Add a mean, and a bias for each user and item [default: for als]
    #[arg(long, conflicts_with = "no_biases", help_heading = "Model")]
    biases: bool,
    /// Add none
    #[arg(long, help_heading = "Model")]
    no_biases: bool,

    /// The relative gradient to reach [default: 1e-3], or for nuclear the relative gap [1e-6]
    #[arg(long, value_parser = non_negative, help_heading = "Solver")]
    tol: Option<f64>,
    /// Picks the held-out ratings and the start
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Solver")]
    seed: u64,
    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    pairs: Pairs,
    /// The column of ratings [default: by its name, or the third]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    rating: Option<String>,
    /// Leave a column out, by name or position; may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    ignore: Vec<String>,
    /// For a row with no rating: leave it out, with a note, or stop
    #[arg(long = "missing", value_name = "RULE", default_value = "drop", help_heading = "Reading")]
    #[arg(action = clap::ArgAction::Set, value_parser = choice([("drop", false), ("error", true)]))]
    refuses_gaps: bool,
    #[command(flatten)]
    dialect: DialectOptions,
}

fn without_libsvm(format: clap::Arg) -> clap::Arg {
    let [formats @ .., _libsvm] = FORMATS;
    format.value_parser(choice(formats))
}

pub fn run(args: &Args) -> Result<Exit> {
    let output = args.output.as_ref().map(|path| Output::new(path, &args.files)).transpose()?;
    let rated = RatingColumns {
        rating: args.rating.clone(),
        needs_rating: true,
        refuses_gaps: args.refuses_gaps,
        ..args.pairs.columns(&args.ignore)
    };
    let mut ratings = on_pool(args.limits.threads(), || read(&args.files, &args.dialect, &rated))?;
    if ratings.names[..2].iter().all(|name| name.parse::<usize>().is_ok()) {
        ratings.names = vec!["user".into(), "item".into()];
    }
    let names = ratings.names.clone();
    let model = on_pool(args.limits.threads(), || fit(ratings, args))?;
    let top = args.top.map(|count| {
        let users: Vec<u32> = (0..model.shape()[0] as u32).collect();
        model.recommend(&users, count.get(), args.limits.control(0.0))
    });
    let report = Report { model: &model, names: &names, top: top.transpose()? };

    // No file is replaced until all that can fail has succeeded.
    let staged =
        output.as_ref().map(|file| file.stage(|out| versioned::write(&model, out))).transpose()?;
    report.print(args.json)?;
    staged.map(|staged| staged.commit()).transpose()?;
    if model.summary.status == Status::Converged {
        return Ok(Exit::Success);
    }
    console::say("warning", format!("the fit did not converge: {}", model.summary.message()));
    Ok(Exit::NotConverged)
}

fn fit(ratings: Ratings, args: &Args) -> Result<Model> {
    let Ratings { users, items, rows, columns, values, names, .. } = ratings;
    let mut labels = [Labels::new(users)?, Labels::new(items)?];
    labels.iter_mut().zip(names).for_each(|(labels, name)| labels.title = Some(name));
    let observed = Observed::labelled(labels, [&rows, &columns], &values).map_err(|error| {
        Place::file(&args.files[0]).error(error.to_string().replacen("observed:", "the table", 1))
    })?;
    drop((rows, columns, values));
    let bar = console::progress("fitting", None);
    let show = |progress: &Progress| {
        console::show_iteration(&bar, progress);
        Ok(ControlFlow::Continue(()))
    };
    let biases = (args.biases || args.no_biases).then_some(args.biases);
    let options = Options { method: args.method, rank: args.rank, alpha: args.alpha, biases };
    let control = args.limits.control(args.tol.unwrap_or(args.method.default_tol()));
    let control = Control { seed: args.seed, callback: Some(&show), ..control };
    Ok(complete_with(&observed, &options, control)?.model)
}
