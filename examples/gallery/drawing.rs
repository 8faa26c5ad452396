//! Panels side by side, as SVG.

use std::error::Error;
use std::ops::Range;

use fenchel::{Progress, Solution};
use plotters::coord::Shift;
use plotters::prelude::*;

const FONT: &str = "sans-serif";
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 140, 100),
    RGBColor(190, 90, 150),
    RGBColor(120, 120, 120),
    RGBColor(30, 30, 30),
];

type Drawn<T = ()> = Result<T, Box<dyn Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub enum Panel {
    /// A title, the axes across and up, and up to six curves.
    Curves(&'static str, Axis, Axis, Vec<Curve>),
    /// A title and a square matrix, blue at this size and red at minus it.
    Matrix(&'static str, Vec<f64>, f64),
}

#[derive(Clone, Copy)]
pub enum Axis {
    Linear(&'static str),
    /// Leaves out what is below 10⁻¹².
    Log(&'static str),
}

pub struct Curve {
    label: String,
    points: Vec<(f64, f64)>,
    is_dotted: bool,
}

impl Curve {
    pub fn new(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { label: label.into(), points: points.into_iter().collect(), is_dotted: false }
    }

    /// The values against their places.
    pub fn of(label: impl Into<String>, values: &[f64]) -> Self {
        Self::new(label, (0..).map(f64::from).zip(values.iter().copied()))
    }

    /// A measure of each iteration of a traced run.
    pub fn traced(
        label: impl Into<String>,
        run: &Solution<f64>,
        measure: impl Fn(&Progress) -> f64,
    ) -> Self {
        Self::new(label, run.trace.iter().map(|at| (at.iteration as f64, measure(at))))
    }

    pub fn dotted(self) -> Self {
        Self { is_dotted: true, ..self }
    }
}

impl Axis {
    fn title(self) -> &'static str {
        let (Self::Linear(title) | Self::Log(title)) = self;
        title
    }

    fn place(self, value: f64) -> Option<f64> {
        match self {
            Self::Linear(_) => Some(value),
            Self::Log(_) => (value >= 1e-12).then(|| value.log10()),
        }
        .filter(|place| place.is_finite())
    }

    fn tick(self, place: f64) -> String {
        match self {
            Self::Linear(_) => format!("{}", (place * 1e3).round() / 1e3 + 0.0),
            Self::Log(_) if (place - place.round()).abs() < 1e-6 => format!("1e{:.0}", place + 0.0),
            Self::Log(_) => String::new(),
        }
    }
}

pub fn svg(panels: &[Panel]) -> Drawn<String> {
    let mut svg = String::new();
    let width = 320 + 320 * panels.len() as u32;
    let page = SVGBackend::with_string(&mut svg, (width, 440)).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, panel) in page.split_evenly((1, panels.len())).iter().zip(panels) {
        match panel {
            Panel::Curves(title, across, up, curves) => {
                draw_curves(&area.titled(title, (FONT, 20))?, *across, *up, curves)?;
            }
            Panel::Matrix(title, entries, size) => {
                draw_matrix(&area.titled(title, (FONT, 20))?, entries, *size)?;
            }
        }
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn draw_curves(area: &Area, across: Axis, up: Axis, curves: &[Curve]) -> Drawn {
    let place = |&(x, y): &(f64, f64)| across.place(x).zip(up.place(y));
    let placed = || curves.iter().flat_map(|curve| curve.points.iter().filter_map(place));
    let (legend, plot) = area.split_vertically(36);
    let legend = legend.margin(4, 0, 72, 0);
    let mut chart = (ChartBuilder::on(&plot).margin(12))
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(extent(placed().map(|at| at.0)), extent(placed().map(|at| at.1)))?;
    (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.08)))
        .label_style((FONT, 14))
        .x_desc(across.title())
        .y_desc(up.title())
        .x_label_formatter(&|&x| across.tick(x))
        .y_label_formatter(&|&y| up.tick(y))
        .draw()?;
    for ((curve, colour), cell) in curves.iter().zip(COLOURS).zip(legend.split_evenly((2, 3))) {
        let points = curve.points.iter().filter_map(place);
        if curve.is_dotted {
            chart.draw_series(points.map(|point| Circle::new(point, 3, colour.filled())))?;
        } else {
            chart.draw_series([PathElement::new(points.collect::<Vec<_>>(), colour)])?;
        }
        cell.draw_text(&curve.label, &(FONT, 15).into_font().color(&colour), (0, 0))?;
    }
    Ok(())
}

fn extent(places: impl Iterator<Item = f64>) -> Range<f64> {
    let bounds = places.map(|place| (place, place)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = bounds.unwrap_or((0.0, 1.0));
    low - 0.03 * (high - low)..high + 0.03 * (high - low)
}

fn draw_matrix(area: &Area, entries: &[f64], size: f64) -> Drawn {
    let order = entries.len().isqrt();
    for (cell, entry) in area.margin(8, 42, 33, 33).split_evenly((order, order)).iter().zip(entries)
    {
        cell.fill(&COLOURS[usize::from(*entry < 0.0)].mix((entry.abs() / size).min(1.0)))?;
    }
    Ok(())
}
