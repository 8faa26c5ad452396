//! Small problems, each with a picture: `cargo run --release --example gallery -- NAME [FOLDER]`.

mod constrained_ridge;
mod data;
mod drawing;
mod fista_restarts;
mod inverse_covariance;
mod lasso_methods;
mod portfolio;
mod robust_pca;
mod spike_deconvolution;
mod step_sensitivity;

use std::error::Error;
use std::path::PathBuf;

use drawing::Panel;

/// Prints its findings, and returns what to draw.
type Example = fn() -> fenchel::Result<Vec<Panel>>;

const EXAMPLES: [(&str, Example); 8] = [
    ("lasso_methods", lasso_methods::run),
    ("fista_restarts", fista_restarts::run),
    ("step_sensitivity", step_sensitivity::run),
    ("constrained_ridge", constrained_ridge::run),
    ("portfolio", portfolio::run),
    ("robust_pca", robust_pca::run),
    ("inverse_covariance", inverse_covariance::run),
    ("spike_deconvolution", spike_deconvolution::run),
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let wanted = arguments.next().unwrap_or_default();
    let Some((name, run)) = EXAMPLES.into_iter().find(|&(name, _)| wanted == name) else {
        let names = EXAMPLES.map(|(name, _)| name).join(", ");
        return Err(format!("name one of {names}").into());
    };
    let folder = PathBuf::from(arguments.next().unwrap_or_else(|| ".".into()));
    let (path, svg) = (folder.join(name).with_extension("svg"), drawing::svg(&run()?)?);
    std::fs::create_dir_all(folder)?;
    std::fs::write(&path, svg)?;
    println!("saved {}", path.display());
    Ok(())
}

#[test]
fn every_example_runs_and_draws() -> Result<(), Box<dyn Error>> {
    for (name, run) in EXAMPLES {
        let svg = drawing::svg(&run()?)?;
        assert!(svg.contains("<polyline") || svg.matches("<rect").count() > 100, "{name}");
    }
    Ok(())
}
