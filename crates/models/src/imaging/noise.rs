//! How noisy an image is.

use fenchel_kernels::transform::{Kind, Transform};
use fenchel_kernels::vector::scattered;
use fenchel_kernels::{Values, array};
use fenchel_operators::{Boundary, Convolution};
use fenchel_solvers::{Fidelity, Restoration, View};

use super::image::unravel;
use super::window::{box_of, entries};

const MOST_BLOCKS: usize = 3072;
const FEWEST_BLOCKS: usize = 12;
/// The places that are tried, in search of blocks without holes.
const MOST_TRIES: usize = 1 << 17;
/// The share of the blocks that counts as smooth.
const SMOOTH_SHARE: f64 = 0.2;
/// No noisy block has less than this share of the median energy in its high frequencies.
const DRAWN: f64 = 0.02;
/// A pixel is an impulse if it is this share of the range away from the median around it.
const IMPULSE: f64 = 0.2;

/// The variance of the noise: of Poisson noise, per unit of the pixel's mean.
///
/// White noise is independent between cosine coefficients. So the small blocks with the least in
/// their low frequencies, which are the smooth ones, show it unbiased in their high frequencies
/// (Ponomarenko et al., 2007).
pub fn variance(problem: &Restoration) -> f64 {
    let shape = &problem.shape;
    let side = [32, 8, 4][shape.len() - 1];
    let cube: Vec<usize> = shape.iter().map(|&length| length.min(side)).collect();
    // Scattered holes leave only short runs whole.
    let run = |length: usize| -> Vec<usize> {
        let mut block = vec![1; shape.len()];
        block[shape.len() - 1] = length.min(shape[shape.len() - 1]);
        block
    };
    let mut blocks = [cube, run(6), run(3), run(2)].into_iter();
    blocks.find_map(|block| in_blocks(problem, &block)).unwrap_or(0.0)
}

fn in_blocks(problem: &Restoration, block: &[usize]) -> Option<f64> {
    let offsets: Vec<usize> = entries(&box_of(&vec![0; block.len()], block), &problem.shape);
    let is_high = quietest_frequencies(problem, block);
    let highs = is_high.iter().filter(|&&is_high| is_high).count() as f64;

    let corners: Vec<usize> =
        problem.shape.iter().zip(block).map(|(n, side)| n - side + 1).collect();
    let corners = [vec![problem.channels], corners].concat();
    let (count, transform) = (corners.iter().product(), Transform::<f64>::new(Kind::Cosine, block));
    let [mut pixels, mut coefficients] = [(); 2].map(|()| vec![0.0; offsets.len()]);
    let mut energies = Vec::new();
    // The stride scatters the first tries over a small image too.
    let places: Vec<usize> = scattered(count, MOST_BLOCKS)
        .chain(scattered(count, MOST_TRIES).filter(|_| count > MOST_BLOCKS))
        .collect();
    let mut whole = 0;
    for place in places {
        let corner = unravel(place, &corners);
        let first = corner[1..].iter().zip(&problem.shape).fold(corner[0], |at, (i, n)| at * n + i);
        let is_whole = pixels.iter_mut().zip(&offsets).all(|(pixel, offset)| {
            *pixel = problem.pixel(first + offset);
            !pixel.is_nan()
        });
        whole += usize::from(is_whole);
        if is_whole && !is_clipped(&pixels, problem.fidelity) {
            transform.forward(&pixels, &mut coefficients);
            let mean = coefficients[0] / (pixels.len() as f64).sqrt();
            let unit = if problem.fidelity == Fidelity::Poisson { mean } else { 1.0 };
            let mut sums = [0.0; 2];
            (1..pixels.len())
                .for_each(|k| sums[usize::from(is_high[k])] += coefficients[k].powi(2) / unit);
            energies.push(sums);
        }
        if whole == MOST_BLOCKS {
            break;
        }
    }
    if whole < FEWEST_BLOCKS.min(count) {
        return None;
    }
    // Blocks far quieter than most were drawn in, as a colour bar or an alpha channel is.
    energies.sort_by(|a, b| a[1].total_cmp(&b[1]));
    let usual = energies.get(energies.len() / 2).map_or(0.0, |[_, high]| *high);
    energies.retain(|[_, high]| *high >= DRAWN * usual);
    energies.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let smooth =
        ((SMOOTH_SHARE * energies.len() as f64) as usize).max(FEWEST_BLOCKS).min(energies.len());
    let total: f64 = energies[..smooth].iter().map(|[_, high]| high).sum();
    Some(if total > 0.0 { total / (smooth as f64 * highs) } else { 0.0 })
}

/// The seventh of a block's frequencies at which the least of an image gets through any blur.
fn quietest_frequencies(problem: &Restoration, block: &[usize]) -> Vec<bool> {
    let blur = match &problem.view {
        View::Blurred { psf, psf_shape } => {
            Convolution::new(psf, psf_shape, block, Boundary::Reflect).ok()
        }
        _ => None,
    };
    let gains = blur.map_or(Values::Uniform(1.0), |blur| blur.mirrored_spectrum().0.eigenvalues);
    // The block's own edges leak a little into every frequency.
    let leak = 1e-3 * gains.stored().fold(0.0, f64::max);
    let power = |k| (gains.at(k) + leak) / (unravel(k, block).iter().sum::<usize>() as f64).powi(3);
    let powers: Vec<f64> = (0..block.iter().product()).map(power).collect();
    let rank = |power: &f64| powers.iter().filter(|other| *other < power).count();
    powers.iter().map(|power| rank(power) < (powers.len() / 7).max(1)).collect()
}

/// Whether the block lies in a saturated or padded region, which hides the noise.
fn is_clipped(pixels: &[f64], fidelity: Fidelity) -> bool {
    let ends = [f64::min, f64::max].map(|pick| pixels.iter().copied().fold(pixels[0], pick));
    let most = if fidelity == Fidelity::Poisson || pixels.len() < 16 {
        pixels.len() - 1
    } else {
        pixels.len() / 4
    };
    ends.iter().any(|end| pixels.iter().filter(|&pixel| pixel == end).count() > most)
}

/// y with the median around each impulse in its place, and the share of the pixels that are impulses.
pub fn without_impulses(problem: &Restoration, y: &[f64]) -> (Vec<f64>, f64) {
    let (medians, (low, high)) = (medians(problem, y), array::extremes(y));
    let is_far = |i: &usize| (y[*i] - medians[*i]).abs() > IMPULSE * (high - low);
    let is_extreme = |i: &usize| y[*i] == low || y[*i] == high;
    let far: Vec<usize> = (0..y.len()).filter(is_far).collect();
    // Fine detail is far from the median too, but is rarely salt or pepper.
    let is_salted = 4 * far.iter().filter(|i| is_extreme(i)).count() > far.len();
    let impulses = if is_salted { (0..y.len()).filter(is_extreme).collect() } else { far };
    let mut mended = y.to_vec();
    impulses.iter().for_each(|&i| mended[i] = medians[i]);
    let changed = impulses.iter().filter(|&&i| y[i] != medians[i]).count();
    (mended, changed as f64 / y.iter().filter(|y| !y.is_nan()).count().max(1) as f64)
}

/// The median of the pixels around each one.
fn medians(problem: &Restoration, y: &[f64]) -> Vec<f64> {
    let (shape, mut around) = (&problem.shape, Vec::new());
    let radius = [4, 2, 1][shape.len() - 1];
    let sides: Vec<usize> = shape.iter().map(|&length| length.min(2 * radius + 1)).collect();
    let offsets = entries(&box_of(&vec![0; shape.len()], &sides), shape);
    let median = |i: usize| {
        let place = unravel(i % problem.pixels(), shape);
        let axes = place.iter().zip(shape).zip(&sides);
        let first = axes.fold(i / problem.pixels(), |at, ((i, n), side)| {
            at * n + i.saturating_sub(radius).min(n - side)
        });
        around.clear();
        around.extend(offsets.iter().map(|offset| y[first + offset]).filter(|y| !y.is_nan()));
        let middle = around.len() / 2;
        if y[i].is_nan() { y[i] } else { *around.select_nth_unstable_by(middle, f64::total_cmp).1 }
    };
    (0..y.len()).map(median).collect()
}
