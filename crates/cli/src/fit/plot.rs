//! The coefficients' path and the cross-validation curve, as SVG.

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;

use fenchel::linear::{CrossValidation, Fit};
use fenchel_io::printable;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::report::Report;
use super::solve::alphas;
use crate::numbers::rounded;

const WIDTH: u32 = 940;
const PATH_HEIGHT: u32 = 470;
const CURVE_HEIGHT: u32 = 330;
const MOST_LINES: usize = 200;
const LINE_SPACING: i32 = 16;
const INK: RGBColor = RGBColor(40, 40, 40);
const FAINT: RGBColor = RGBColor(200, 200, 200);
const GRID: RGBColor = RGBColor(236, 236, 236);
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 140, 100),
    RGBColor(190, 90, 150),
    RGBColor(200, 140, 0),
    RGBColor(60, 160, 215),
    RGBColor(110, 70, 170),
    RGBColor(130, 85, 60),
    RGBColor(120, 135, 20),
    RGBColor(90, 90, 90),
];

type Drawn<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub fn draw(report: &Report) -> Drawn<String> {
    let outcome = report.outcome;
    let curve = outcome.validation.as_ref().filter(|validation| validation.mean.len() > 1);
    let chosen = place(outcome.fit.alpha);
    let across = extent(outcome.path.iter().map(|fit| place(fit.alpha)).chain([chosen]), 0.0);

    let mut svg = String::new();
    let height = PATH_HEIGHT + curve.map_or(0, |_| CURVE_HEIGHT);
    let page = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    page.fill(&WHITE)?;
    let (top, bottom) = page.split_vertically(PATH_HEIGHT);
    draw_path(&top, report, across.clone())?;
    if let Some(validation) = curve {
        draw_curve(&bottom, report, validation, across)?;
    }
    page.present()?;
    drop((page, top, bottom));
    Ok(svg)
}

/// The position of a strength across the page: the penalty weakens to the right.
fn place(alpha: f64) -> f64 {
    -alpha.log10()
}

/// A range that covers the finite `values`, with a `margin` as a share of it, and is never empty.
fn extent(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let bounds = values.filter(|value| value.is_finite()).map(|value| (value, value));
    let (low, high) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let size = low.abs().max(high.abs());
    let room = match high - low {
        span if span > 1e-9 * size => margin * span,
        _ if size > 0.0 => 0.1 * size,
        _ => 1.0,
    };
    low - room..high + room
}

fn font(size: u32, colour: &RGBColor, side: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(colour).pos(Pos::new(side, VPos::Center))
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn axes<'a, 'b>(
    area: &'a Area<'b>,
    title: &str,
    measure: &str,
    across: Range<f64>,
    up: Range<f64>,
) -> Drawn<Chart<'a, 'b>> {
    area.draw_text(&shortened(title, 80), &font(21, &INK, HPos::Left), (100, 22))?;
    // With no more labels than this, each falls on a power of ten.
    let decades = ((across.end - across.start) as usize + 1).min(10);
    let mut chart = ChartBuilder::on(area)
        .margin_top(64)
        .margin_right(210)
        .margin_left(10)
        .margin_bottom(8)
        .x_label_area_size(48)
        .y_label_area_size(90)
        .build_cartesian_2d(across, up)?;
    chart
        .configure_mesh()
        .x_labels(decades)
        .y_labels(7)
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(INK.mix(0.6))
        .label_style(("sans-serif", 16).into_font().color(&INK))
        .x_label_formatter(&|x| rounded(10_f64.powf(-x), 3))
        .y_label_formatter(&|y| rounded(*y, 10))
        .x_desc("alpha (the penalty weakens to the right)")
        .y_desc(measure)
        .draw()?;
    Ok(chart)
}

/// A vertical line at a strength, labelled above the chart on the given side.
fn mark(
    area: &Area,
    chart: &mut Chart,
    alpha: f64,
    label: &str,
    side: HPos,
    colour: RGBColor,
) -> Drawn {
    let (x, up) = (place(alpha), chart.y_range());
    if x.is_finite() {
        chart.draw_series([PathElement::new([(x, up.start), (x, up.end)], colour)])?;
        let (column, row) = chart.backend_coord(&(x, up.end));
        area.draw_text(
            label,
            &font(15, &colour, side),
            (column, row - area.get_base_pixel().1 - 10),
        )?;
    }
    Ok(())
}

/// A coefficient: its predictor, and its column.
type Entry = (usize, usize);

/// Each coefficient along the path, times its column's standard deviation. The largest come first.
fn lines(path: &[Fit], deviations: &[f64]) -> Vec<(Entry, Vec<f64>)> {
    let mut sizes = BTreeMap::<Entry, f64>::new();
    for (predictor, coefficients) in path.iter().flat_map(|fit| fit.outputs().enumerate()) {
        for (column, value) in coefficients.nonzeros() {
            *sizes.entry((predictor, column)).or_default() += (value * deviations[column]).abs();
        }
    }
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let at = |fit: &Fit, (predictor, column): Entry| {
        let coefficients = fit.outputs().nth(predictor)?;
        let stored = coefficients.indices.binary_search(&column).ok()?;
        Some(coefficients.values[stored] * deviations[column])
    };
    let line = |(entry, _)| (entry, path.iter().map(|fit| at(fit, entry).unwrap_or(0.0)).collect());
    sizes.into_iter().take(MOST_LINES).map(line).collect()
}

/// The feature's name and, if there are several predictors, its class or target.
fn label(report: &Report, (predictor, column): Entry) -> String {
    let feature = report.training.feature(column).map(|at| report.model.features.name(at));
    let short = |name: &str, most| shortened(&printable(name), most);
    match (feature.unwrap_or_default(), report.model.predictor_names().get(predictor)) {
        (feature, Some(name)) => format!("{} ({})", short(&feature, 13), short(name, 10)),
        (feature, None) => short(&feature, 24),
    }
}

fn draw_path(area: &Area, report: &Report, across: Range<f64>) -> Drawn {
    let (path, alpha) = (&report.outcome.path, report.outcome.fit.alpha);
    let lines = lines(path, &report.outcome.deviations);
    let up = extent(lines.iter().flat_map(|(_, line)| line).copied().chain([0.0]), 0.05);
    let right = across.end;
    let mut chart =
        axes(area, &report.title(), "coefficient × the feature's standard deviation", across, up)?;
    let mut labels = Vec::new();
    for (rank, (entry, line)) in lines.iter().enumerate().rev() {
        let points = path.iter().map(|fit| place(fit.alpha)).zip(line.iter().copied());
        let style =
            COLOURS.get(rank).map_or(FAINT.stroke_width(1), |colour| colour.stroke_width(2));
        chart.draw_series([PathElement::new(points.collect::<Vec<_>>(), style)])?;
        if let (Some(colour), Some(&last)) = (COLOURS.get(rank), line.last()) {
            labels.push((chart.backend_coord(&(right, last)), label(report, *entry), colour));
        }
    }
    labels.sort_by_key(|&((_, row), ..)| row);
    let rows = spread(
        labels.iter().map(|&((_, row), ..)| row).collect(),
        chart.plotting_area().get_pixel_range().1.end,
    );
    for (((column, end), name, colour), row) in labels.into_iter().zip(rows) {
        area.draw(&PathElement::new([(column + 3, end), (column + 15, row)], colour))?;
        area.draw_text(&name, &font(16, colour, HPos::Left), (column + 18, row))?;
    }
    mark(area, &mut chart, alpha, &format!("alpha = {}", rounded(alpha, 3)), HPos::Center, INK)
}

/// Moves labels, whose `rows` increase, apart, and keeps them above `bottom`.
fn spread(mut rows: Vec<i32>, mut bottom: i32) -> Vec<i32> {
    for label in 1..rows.len() {
        rows[label] = rows[label].max(rows[label - 1] + LINE_SPACING);
    }
    for row in rows.iter_mut().rev() {
        *row = bottom.min(*row);
        bottom = *row - LINE_SPACING;
    }
    rows
}

fn draw_curve(
    area: &Area,
    report: &Report,
    validation: &CrossValidation,
    across: Range<f64>,
) -> Drawn {
    let CrossValidation { mean, standard_error, best, one_standard_error, selected, .. } =
        validation;
    let alphas = alphas(validation);
    let curve = |errors: f64| {
        let point = |k: usize| (place(alphas[k]), mean[k] + errors * standard_error[k]);
        (0..alphas.len()).map(point).filter(|(_, y)| y.is_finite()).collect::<Vec<_>>()
    };
    let band: Vec<_> = curve(1.0).into_iter().chain(curve(-1.0).into_iter().rev()).collect();
    let title =
        format!("Held-out error over {} folds, ± one standard error", validation.fold_fits.len());
    let up = extent(band.iter().map(|&(_, y)| y), 0.05);
    let mut chart = axes(area, &title, report.terms.recipe.loss.error_name(), across, up)?;
    chart.draw_series([Polygon::new(band, COLOURS[0].mix(0.15))])?;
    chart.draw_series([PathElement::new(curve(0.0), COLOURS[0].stroke_width(2))])?;
    for (k, label, side) in
        [(one_standard_error, "one SE ", HPos::Right), (best, " best", HPos::Left)]
    {
        let colour = if k == selected { INK } else { RGBColor(140, 140, 140) };
        mark(area, &mut chart, alphas[*k], label, side, colour)?;
    }
    Ok(())
}
