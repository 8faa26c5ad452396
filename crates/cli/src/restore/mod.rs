//! `fenchel denoise`, `fenchel deblur` and `fenchel inpaint`

mod args;
mod inputs;
mod report;

use std::path::Path;

use fenchel::imaging::{self, Options, Psf, Restored};
use fenchel::{Precision, Progress};
use fenchel_io::Place;
use fenchel_io::image::{Destination, Layout, Plan, Samples};

pub use args::Args;
use report::Report;

use crate::failure::{Failure, Result};
use crate::input::on_pool;
use crate::numbers::counted;
use crate::{Exit, console};

/// The relative gap at which an opacity is as good as exact to the eye.
const ALPHA_TOL: f64 = 1e-2;

/// A command, with its `--psf` or `--mask`.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Denoise,
    Deblur(&'a Path),
    Inpaint(Option<&'a Path>),
}

impl<'a> Task<'a> {
    fn file(self) -> Option<&'a Path> {
        match self {
            Self::Denoise => None,
            Self::Deblur(psf) => Some(psf),
            Self::Inpaint(mask) => mask,
        }
    }
}

/// What is known to have happened to the image.
enum Damage {
    Noise,
    Blur(Psf),
    Holes(Option<Vec<bool>>),
}

pub fn run(task: Task, args: &Args) -> Result<Exit> {
    args.check()?;
    let files: Vec<_> = [args.input.as_path()].into_iter().chain(task.file()).collect();
    let destination = Destination::new(&args.output, &files, args.float)?;
    on_pool(args.limits.threads(), || {
        let (samples, mut layout) = inputs::image(args)?;
        args.check_bounds(layout.depth())?;
        let damage = match task {
            Task::Denoise => Damage::Noise,
            Task::Deblur(psf) => Damage::Blur(inputs::psf(psf, &layout)?),
            Task::Inpaint(None) => Damage::Holes(None),
            Task::Inpaint(Some(mask)) => {
                let mask = inputs::mask(mask, &layout)?;
                mend_alpha(&mut layout, &mask, args)?;
                Damage::Holes(Some(mask))
            }
        };
        let plan = destination.plan(&layout)?;
        plan.losses().iter().for_each(|loss| console::say("warning", loss));
        let job = Job { task, args, damage, layout: &layout, plan };
        if layout.depth().fits_single() { job.run::<f32>(samples) } else { job.run::<f64>(samples) }
    })
}

/// Fills in the opacity too, or pixels that were erased would stay invisible.
fn mend_alpha(layout: &mut Layout, mask: &[bool], args: &Args) -> Result<()> {
    if let Some(alpha) = layout.varying_alpha().filter(|_| mask.contains(&false)) {
        let shape = layout.spatial_shape();
        let image = imaging::Image::grey(&alpha, &shape);
        let options = Options {
            weight: Some(0.0),
            control: args.limits.control(ALPHA_TOL),
            ..Options::default()
        };
        layout.set_alpha(&imaging::inpaint(&image, Some(mask), &options)?.solution.x);
    }
    Ok(())
}

struct Job<'a> {
    task: Task<'a>,
    args: &'a Args,
    damage: Damage,
    layout: &'a Layout,
    plan: Plan<'a>,
}

impl Job<'_> {
    fn run<T: Precision>(&self, samples: Samples) -> Result<Exit> {
        let restored = self.solve::<T>(samples)?;
        let (solution, depth) = (&restored.solution, self.plan.depth());
        let bar = console::progress("writing", None);
        let (staged, clipped) = self.plan.stage(&solution.x, self.args.scale())?;
        drop(bar);

        let masked = match &self.damage {
            Damage::Holes(Some(mask)) => {
                Some(mask.iter().filter(|&&is_missing| is_missing).count())
            }
            _ => None,
        };
        // No file is replaced until all that can fail has succeeded.
        let report =
            Report { args: self.args, layout: self.layout, depth, masked, restored: &restored };
        console::print(|out| {
            if self.args.json { report.write_json(out) } else { report.write_text(out) }
        })?;
        staged.commit()?;

        // Within the input's own type, clipping only trims what overshoots at edges.
        if clipped > 0 && depth != self.layout.depth() {
            let values = counted(clipped, "value");
            console::say("warning", format!("{values} had to be clipped to fit {depth}"));
        }
        if !solution.success() {
            console::say("warning", format!("the run did not converge: {}", solution.message()));
        }
        Ok(if solution.success() { Exit::Success } else { Exit::NotConverged })
    }

    fn solve<T: Precision>(&self, samples: Samples) -> Result<Restored<T>> {
        let pixels = samples.to_reals::<T>(self.args.scale());
        drop(samples);
        if matches!(self.damage, Damage::Holes(None)) && !pixels.iter().any(|y| y.to_f64().is_nan())
        {
            console::say("warning", "no pixel is NaN and there is no --mask, so none is missing");
        }
        let bar = console::progress("restoring", None);
        let (shape, channel_axis) = (self.layout.shape(), self.layout.channel_axis());
        let image = imaging::Image { pixels: &pixels, shape, channel_axis };
        let show = |progress: &Progress| console::show_iteration(&bar, progress);
        let options = Options { monitor: Some(&show), ..self.args.options() };
        let restored = match &self.damage {
            Damage::Noise => imaging::denoise(&image, &options),
            Damage::Blur(psf) => imaging::deblur(&image, psf, &options),
            Damage::Holes(mask) => imaging::inpaint(&image, mask.as_deref(), &options),
        };
        restored.map_err(|error| self.blame(error))
    }

    /// Names the file in place of the library's argument.
    fn blame(&self, error: fenchel::Error) -> Failure {
        let fenchel::Error::Invalid { argument, reason } = &error else { return error.into() };
        let file = match argument.as_str() {
            "image" => &self.args.input,
            "psf" | "mask" => self.task.file().unwrap_or(&self.args.input),
            _ => return error.into(),
        };
        Place::file(file).error(reason).into()
    }
}
