//! The `fenchel` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    fenchel_cli::run(std::env::args_os()).into()
}
