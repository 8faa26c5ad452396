//! What ImageJ, OME and tifffile say about the order of the pages.

use serde::Deserialize;

use crate::image::fault::Result;

/// An axis along which pages are stacked.
#[derive(Clone, Copy)]
pub struct Axis {
    pub length: usize,
    pub is_channel: bool,
}

/// The axes of a file's `pages`, slowest first. With no description that fits, there is just one.
pub fn axes(description: &str, pages: usize) -> Result<Vec<Axis>> {
    // Past 4 GiB, ImageJ writes a directory for the first page alone.
    if let Some(listed) = imagej_number(description, "images").filter(|&listed| listed > pages) {
        return Err(format!("it lists {listed} pages, and has directories for {pages}").into());
    }
    let described = imagej(description).or_else(|| ome(description));
    let described = described.or_else(|| tifffile(description)).unwrap_or_default();
    let count =
        |axes: &[Axis]| axes.iter().try_fold(1_usize, |count, axis| count.checked_mul(axis.length));
    // A description may go on to the axes within a page.
    let mut starts = (0..=described.len().min(8)).map(|end| &described[..end]);
    let plain = [Axis { length: pages, is_channel: false }];
    let axes = match (starts.find(|axes| count(axes) == Some(pages)), ome_series(description)) {
        (None, series @ 2..) => {
            return Err(format!("it holds {series} series; save each in a file of its own").into());
        }
        (axes, _) => axes.unwrap_or(&plain),
    };
    Ok(axes.iter().copied().filter(|axis| axis.length > 1).collect())
}

/// ImageJ's description without its display range, which the new values may not suit.
pub fn imagej_to_keep(description: &str) -> Option<String> {
    let is_kept =
        |line: &&str| line.is_ascii() && !line.starts_with("min=") && !line.starts_with("max=");
    is_imagej(description).then(|| description.split_inclusive('\n').filter(is_kept).collect())
}

/// The description that tifffile would give an array.
pub fn of_array(shape: &[usize], page_channel_axis: Option<usize>, has_samples: bool) -> String {
    let stacked = shape.len() - 2 - usize::from(has_samples);
    let name = |axis| if Some(axis) == page_channel_axis { "C" } else { "Q" };
    let axes: String = (0..stacked).map(name).chain(["YX"]).collect();
    let samples = if has_samples { "S" } else { "" };
    format!(r#"{{"shape": {shape:?}, "axes": "{axes}{samples}"}}"#)
}

/// Whether tifffile wrote the file from an array.
pub fn is_of_array(description: &str) -> bool {
    tifffile(description).is_some()
}

fn ome_series(description: &str) -> usize {
    description.matches(" DimensionOrder=\"").count()
}

fn is_imagej(description: &str) -> bool {
    description.starts_with("ImageJ=")
}

fn imagej_number(description: &str, key: &str) -> Option<usize> {
    let mut lines = is_imagej(description).then(|| description.lines())?;
    lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
}

fn imagej(description: &str) -> Option<Vec<Axis>> {
    let axis = |key| Axis {
        length: imagej_number(description, key).unwrap_or(1),
        is_channel: key == "channels",
    };
    is_imagej(description).then(|| ["frames", "slices", "channels"].map(axis).into())
}

fn ome(description: &str) -> Option<Vec<Axis>> {
    let attribute = |name: &str| {
        let (_, rest) = description.split_once(&format!(" {name}=\""))?;
        rest.split('"').next()
    };
    let axis = |letter| {
        let length = attribute(&format!("Size{letter}"))?.parse().ok()?;
        Some(Axis { length, is_channel: letter == 'C' })
    };
    attribute("DimensionOrder")?.strip_prefix("XY")?.chars().rev().take(3).map(axis).collect()
}

fn tifffile(description: &str) -> Option<Vec<Axis>> {
    #[derive(Deserialize)]
    struct Array {
        shape: Vec<usize>,
        #[serde(default)]
        axes: String,
    }
    let Array { shape, axes } = serde_json::from_str(description).ok()?;
    let channel_axis = axes.find('C');
    let axis = |(index, length)| Axis { length, is_channel: Some(index) == channel_axis };
    Some(shape.into_iter().enumerate().map(axis).collect())
}
