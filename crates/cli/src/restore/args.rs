//! The options that `fenchel denoise`, `deblur` and `inpaint` share.

use std::path::PathBuf;

use fenchel::Method;
use fenchel::imaging::{Noise, Options, Penalty};
use fenchel::operators::{Boundary, WaveletKind};
use fenchel_io::image::{Depth, Scale};

use crate::failure::{Failure, Result};
use crate::limits::Limits;
use crate::names::one_of;
use crate::numbers::{Parsed, non_negative};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A PNG, JPEG, TIFF or .npy file
    pub input: PathBuf,
    /// Where the result goes: a .png, .jpg, .tif or .npy file
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// The axis that holds an array's channels; -1 is the last [default: the file's own]
    #[arg(long, value_name = "AXIS")]
    pub channel_axis: Option<isize>,
    /// Write floats, neither rounded nor clipped, in place of the input's type
    #[arg(long)]
    pub float: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,

    /// The penalty's strength [default: chosen from the noise in the image]
    #[arg(long, value_parser = non_negative, help_heading = "Model")]
    pub weight: Option<f64>,
    /// What a clean image has little of
    #[arg(long, default_value = "tv", value_parser = one_of::<Penalty>(Penalty::NAMES))]
    #[arg(help_heading = "Model")]
    pub penalty: Penalty,
    /// The size of a difference at which hyperbolic and cauchy stop being quadratic [default: 1%
    /// and 5% of the image's range]
    #[arg(long, value_parser = non_negative, help_heading = "Model")]
    delta: Option<f64>,
    /// The basis of the wavelet penalty: haar, db2, db3, db4, db6 or db8 [default: haar]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    wavelet: Option<WaveletKind>,
    /// The number of wavelet levels [default: 4, if they fit]
    #[arg(long, value_name = "N", help_heading = "Model")]
    levels: Option<usize>,
    /// The kind of noise. Under poisson, integers are counts and are not scaled to 0..1
    #[arg(long, default_value = "gaussian", value_parser = one_of::<Noise>(Noise::NAMES))]
    #[arg(help_heading = "Model")]
    pub noise: Noise,
    /// What lies beyond the edges
    #[arg(long, default_value = "reflect", help_heading = "Model")]
    #[arg(value_parser = one_of::<Boundary>(&["reflect", "periodic"]))]
    boundary: Boundary,
    /// The range of the result, such as 0,1 or 0,inf. Integers count as shares of their type's
    /// largest value, here and in --weight and --delta
    #[arg(long, value_name = "LOW,HIGH", value_parser = bounds, allow_hyphen_values = true)]
    #[arg(help_heading = "Model")]
    bounds: Option<(f64, f64)>,
    /// The size of a voxel along each axis, such as 3,1,1 for pages, rows and columns
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = non_negative)]
    #[arg(help_heading = "Model")]
    spacing: Option<Vec<f64>>,

    /// The algorithm
    #[arg(long, default_value = "auto", value_parser = one_of::<Method>(Method::NAMES))]
    #[arg(help_heading = "Solver")]
    method: Method,
    /// The duality gap to reach, relative to the objective [default: 1e-4]
    #[arg(long, value_parser = non_negative, help_heading = "Solver")]
    tol: Option<f64>,
    #[command(flatten)]
    pub limits: Limits,
}

impl Args {
    /// The library refuses every other option that cannot act.
    pub fn check(&self) -> Result<()> {
        if self.wavelet.is_some() && self.penalty != Penalty::Wavelet {
            return Err(Failure::Usage("--wavelet needs --penalty wavelet".into()));
        }
        Ok(())
    }

    /// Refuses bounds that seem to be in stored values, where the image is scaled.
    pub fn check_bounds(&self, depth: Depth) -> Result<()> {
        let (least, largest) = depth.real_range(Scale::Unit);
        let is_beyond = |(low, high)| low >= largest || high <= least;
        if self.scale() == Scale::Unit && self.bounds.is_some_and(is_beyond) {
            return Err(Failure::Usage(format!(
                "--bounds: {depth} is taken to run from {least:.0} to {largest}, so these leave nothing of the image"
            )));
        }
        Ok(())
    }

    pub fn scale(&self) -> Scale {
        if self.noise == Noise::Poisson { Scale::Counts } else { Scale::Unit }
    }

    pub fn options<'a>(&self) -> Options<'a> {
        let defaults = Options::default();
        Options {
            weight: self.weight,
            penalty: self.penalty,
            delta: self.delta,
            wavelet: self.wavelet.unwrap_or(defaults.wavelet),
            levels: self.levels,
            noise: self.noise,
            boundary: self.boundary,
            bounds: self.bounds,
            spacing: self.spacing.clone(),
            method: self.method,
            control: self.limits.control(self.tol.unwrap_or(defaults.control.tol)),
            ..defaults
        }
    }
}

fn bounds(text: &str) -> Parsed<(f64, f64)> {
    let number = |text: &str| text.trim().parse().ok();
    let pair = text.split_once(',').and_then(|(low, high)| number(low).zip(number(high)));
    pair.filter(|(low, high)| low <= high).ok_or("expected LOW,HIGH, such as 0,1 or 0,inf")
}
