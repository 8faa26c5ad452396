//! The `fenchel` command, as a function that the binary and the Python package both call.

mod complete;
mod console;
mod failure;
mod fit;
mod help;
mod input;
mod limits;
mod names;
mod numbers;
mod predict;
mod predictions;
mod qp;
mod ranks;
mod restore;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use fenchel::Communicator;

use failure::{Failure, Result};
use restore::Task;

const EXAMPLES: &str = "\
Examples:
  fenchel fit patients.csv --target progression -o model.json
  fenchel fit train.svm.bz2 --model logistic --alpha 1e-4 --no-standardize --json
  fenchel fit X.npy --target y.npy --model group-lasso --groups 10 --plot path.svg
  mpiexec -n 4 fenchel fit part-*.svm --model logistic --checkpoint fit.checkpoint
  fenchel predict model.json new.csv
  fenchel denoise noisy.tif -o clean.tif
  fenchel deblur blurred.png --psf gaussian:2 -o sharp.png
  fenchel inpaint scratched.png --mask scratches.png -o mended.png
  fenchel qp problem.qps
  fenchel complete ratings.csv --top 10

Exit status: 0 converged, 1 bad input, 2 bad usage, 3 not converged.";

/// Optimization that proves its answer and needs no tuning
#[derive(Parser)]
#[command(name = "fenchel", version, after_help = EXAMPLES, max_term_width = 100)]
enum Command {
    /// Fit a penalized linear model to tables, LIBSVM files or matrices
    #[command(after_help = help::FIT, allow_negative_numbers = true)]
    Fit(Box<fit::Args>),
    /// Apply a saved model to new rows
    #[command(after_help = help::PREDICT)]
    Predict(predict::Args),
    /// Remove noise from a picture, a stack or an array
    #[command(after_help = help::DENOISE)]
    Denoise(restore::Args),
    /// Undo a known blur
    #[command(after_help = help::DEBLUR)]
    Deblur {
        /// The point spread function, which is scaled to sum 1: an image file, or gaussian:SIGMA
        /// in pixels, with one SIGMA or one for each axis
        #[arg(long, value_name = "FILE|gaussian:SIGMA")]
        psf: PathBuf,
        #[command(flatten)]
        args: restore::Args,
    },
    /// Fill in missing pixels
    #[command(after_help = help::INPAINT)]
    Inpaint {
        /// An image that is nonzero, such as white, where pixels are missing. NaN pixels are missing in any case
        #[arg(long, value_name = "FILE")]
        mask: Option<PathBuf>,
        #[command(flatten)]
        args: restore::Args,
    },
    /// Solve a quadratic or linear program from a QPS or MPS file
    #[command(after_help = help::QP)]
    Qp(qp::Args),
    /// Predict missing ratings, and recommend items, from a table of user, item and rating
    #[command(after_help = help::COMPLETE)]
    Complete(complete::Args),
    /// Print the script with which a shell completes commands and options
    #[command(after_help = help::COMPLETIONS)]
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
}

/// How a command ended.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    BadInput = 1,
    BadUsage = 2,
    NotConverged = 3,
}

/// Runs the command line `args`, whose first item is the program's name, and returns its exit
/// status: 0 converged, 1 bad input, 2 bad usage, 3 not converged.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let args: Vec<OsString> = args.into_iter().collect();
    let exit =
        ranks::join(&args).and_then(|comm| dispatch(&args, comm)).unwrap_or_else(|failure| {
            console::say("error", &failure);
            failure.exit()
        });
    exit as u8
}

fn dispatch(args: &[OsString], comm: &dyn Communicator) -> Result<Exit> {
    match Command::try_parse_from(args) {
        Ok(Command::Fit(args)) => fit::run(&args, comm),
        Ok(_) if comm.size() > 1 => Err(Failure::Usage(
            "only `fenchel fit` runs on several ranks; run this command as one process".into(),
        )),
        Ok(Command::Predict(args)) => predict::run(&args),
        Ok(Command::Denoise(args)) => restore::run(Task::Denoise, &args),
        Ok(Command::Deblur { psf, args }) => restore::run(Task::Deblur(&psf), &args),
        Ok(Command::Inpaint { mask, args }) => restore::run(Task::Inpaint(mask.as_deref()), &args),
        Ok(Command::Qp(args)) => qp::run(&args),
        Ok(Command::Complete(args)) => complete::run(&args),
        Ok(Command::Completions { shell }) => completions(shell),
        // Help and the version arrive as errors too.
        Err(message) => {
            if comm.rank() == 0 {
                let _ = message.print();
            }
            Ok(if message.use_stderr() { Exit::BadUsage } else { Exit::Success })
        }
    }
}

fn completions(shell: Shell) -> Result<Exit> {
    // The generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "fenchel", &mut script);
    console::print(|out| out.write_all(&script))?;
    Ok(Exit::Success)
}
