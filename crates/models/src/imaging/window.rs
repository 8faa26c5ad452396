//! A part of an image that stands for the whole while a weight is chosen.

use fenchel_kernels::Values;
use fenchel_kernels::vector::scattered;
use fenchel_solvers::{Analysis, Restoration, View};

use super::image::unravel;

/// For each axis, the indices that are taken.
pub type Selection = Vec<Vec<usize>>;

/// The pixels of a sample, the length of its strips, and the side of a corner, by the number of axes.
const PIXELS: [usize; 3] = [1 << 14, 1 << 16, 1 << 17];
const STRIP: [usize; 3] = [2048, 32, 16];

const CORNER: [usize; 3] = [2048, 256, 32];

pub fn box_of(corner: &[usize], sides: &[usize]) -> Selection {
    corner.iter().zip(sides).map(|(&first, side)| (first..first + side).collect()).collect()
}

/// The row-major places of a selection from an array of this `shape`.
pub fn entries(selection: &Selection, shape: &[usize]) -> Vec<usize> {
    selection.iter().zip(shape).fold(vec![0], |places, (taken, length)| {
        places.iter().flat_map(|place| taken.iter().map(move |i| place * length + i)).collect()
    })
}

/// Sides that hold about so many pixels, and are at least `least` where the image is.
fn sides(shape: &[usize], least: &[usize]) -> Vec<usize> {
    let (mut sides, strip) = (shape.to_vec(), STRIP[shape.len() - 1]);
    while sides.iter().product::<usize>() > PIXELS[shape.len() - 1] {
        let shorter = |axis: usize| (sides[axis] * 7 / 8) / strip * strip;
        let axes = (0..sides.len()).filter(|&axis| shorter(axis) >= least[axis].max(strip));
        let Some(axis) = axes.max_by_key(|&axis| sides[axis]) else { break };
        sides[axis] = shorter(axis);
    }
    sides
}

/// Strips from all over the image, which start at multiples of their length as wavelets need.
fn mosaic(shape: &[usize]) -> Selection {
    let strip = STRIP[shape.len() - 1];
    let along = |(&length, side): (&usize, usize)| {
        let first = |k: usize| (2 * k + 1) * (length / strip) / (2 * side / strip) * strip;
        (0..side).map(|i| if side == length { i } else { first(i / strip) + i % strip }).collect()
    };
    shape.iter().zip(sides(shape, &vec![0; shape.len()])).map(along).collect()
}

/// The box that varies most, of those at the corners, the edges and the centre.
fn liveliest(problem: &Restoration, least: &[usize]) -> Selection {
    let (shape, sides) = (&problem.shape, sides(&problem.shape, least));
    let boxes = (0..3_usize.pow(shape.len() as u32)).map(|k| {
        let halves = unravel(k, &vec![3; shape.len()]);
        let corner: Vec<usize> =
            (0..shape.len()).map(|a| halves[a] * (shape[a] - sides[a]) / 32 * 16).collect();
        let pixel = |i| {
            let place = unravel(i, &sides);
            problem.pixel((0..shape.len()).fold(0, |at, a| at * shape[a] + corner[a] + place[a]))
        };
        let pixels: Vec<f64> = scattered(sides.iter().product(), 512).map(pixel).collect();
        let variation: f64 = pixels
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).abs())
            .filter(|jump| !jump.is_nan())
            .sum();
        (variation, corner)
    });
    box_of(&boxes.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1, &sides)
}

/// The same problem on a small part of the image. Blur and cosines need that part in one piece.
pub fn sample<'a>(problem: &Restoration<'a>) -> Restoration<'a> {
    let selection = match (&problem.view, &problem.analysis) {
        (View::Blurred { psf_shape, .. }, _) => {
            liveliest(problem, &psf_shape.iter().map(|length| 4 * length).collect::<Vec<_>>())
        }
        (_, Analysis::Cosine) => liveliest(problem, &[0; 3]),
        _ => mosaic(&problem.shape),
    };
    part(problem, &selection)
}

/// The same problem on the image's corners, put together. Where an axis is cut, that is in its middle.
pub fn corners<'a>(problem: &Restoration<'a>, psf_shape: &[usize]) -> Restoration<'a> {
    let along = |(&length, reach): (&usize, &usize)| {
        let half = CORNER[problem.shape.len() - 1].max(2 * reach);
        (0..length).filter(|i| *i < half || length - i <= half).collect()
    };
    let corners = part(problem, &problem.shape.iter().zip(psf_shape).map(along).collect());
    Restoration { periodic: problem.periodic, ..corners }
}

fn part<'a>(problem: &Restoration<'a>, selection: &Selection) -> Restoration<'a> {
    let shape: Vec<usize> = selection.iter().map(Vec::len).collect();
    let (places, pixels) = (entries(selection, &problem.shape), problem.pixels());
    let taken = || {
        (0..problem.channels).flat_map(|channel| places.iter().map(move |i| channel * pixels + i))
    };
    let view = match &problem.view {
        View::Kept(kept) => View::Kept(taken().map(|i| kept[i]).collect()),
        view => view.clone(),
    };
    let most_levels =
        shape.iter().max().map_or(1, |length| length.next_power_of_two().ilog2().max(1));
    let analysis = match problem.analysis {
        Analysis::Wavelet(kind, levels) => {
            Analysis::Wavelet(kind, levels.min(most_levels as usize))
        }
        ref other => other.clone(),
    };
    let observed = Values::from(taken().map(|i| problem.pixel(i)).collect::<Vec<f64>>());
    Restoration {
        periodic: problem.periodic && shape == problem.shape,
        shape,
        observed,
        view,
        analysis,
        ..*problem
    }
}
