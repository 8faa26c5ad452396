//! The result of a restoration, as text and as JSON.

use std::io::{self, Write};

use fenchel::imaging::{Noise, Restored};
use fenchel_io::image::{Depth, Layout, shape_text};
use fenchel_io::printable;
use serde_json::json;

use super::Args;
use crate::console;
use crate::numbers::{counted, rounded};

pub struct Report<'a, T> {
    pub args: &'a Args,
    pub layout: &'a Layout,
    /// The output's.
    pub depth: Depth,
    /// The pixels that a mask marks.
    pub masked: Option<usize>,
    pub restored: &'a Restored<T>,
}

impl<T> Report<'_, T> {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let Restored { solution, weight, noise_level, .. } = self.restored;
        let report = json!({
            "status": solution.status,
            "objective": solution.objective,
            "gap": solution.gap,
            "residual": solution.residual,
            "iterations": solution.iterations,
            "method": solution.method,
            "penalty": self.args.penalty.name(),
            "weight": weight,
            "noise": self.args.noise.name(),
            "noise_level": noise_level,
            "shape": self.layout.shape(),
            "channel_axis": self.layout.channel_axis(),
            "dtype": self.depth.to_string(),
        });
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (name, shape) = (self.args.output.to_string_lossy(), self.layout.spatial_shape());
        let channels = counted(self.layout.channels(), "channel");
        writeln!(
            out,
            "{}: {}, {channels} of {}\n",
            printable(&name),
            shape_text(&shape),
            self.depth
        )?;
        console::write_facts(out, &self.facts())
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Restored { solution, weight, noise_level, .. } = self.restored;
        let mut noise = self.args.noise.name().to_owned();
        if let Some(level) = noise_level {
            let measure = if self.args.noise == Noise::Impulse { "share" } else { "deviation" };
            noise += &format!(", with an estimated {measure} of {}", rounded(*level, 3));
        }
        let chosen = if noise_level.is_some() { ", chosen from the noise" } else { "" };
        let iterations = counted(solution.iterations, "iteration");
        let residual = || ("residual", format!("{:.1e} (no gap is proven)", solution.residual));
        let pixels: usize = self.layout.spatial_shape().iter().product();
        let masked =
            self.masked.map(|count| ("masked", format!("{count} of {}", counted(pixels, "pixel"))));
        masked
            .into_iter()
            .chain([
                ("noise", noise),
                (
                    "weight",
                    format!("{} on {}{chosen}", rounded(*weight, 6), self.args.penalty.name()),
                ),
                ("objective", rounded(solution.objective, 9)),
                solution.gap.map_or_else(residual, console::gap_fact),
                (
                    "status",
                    format!("{} after {iterations} of {}", solution.status, solution.method),
                ),
            ])
            .collect()
    }
}
