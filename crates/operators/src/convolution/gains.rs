//! The squared gains of a kernel at each frequency, in `f64` so that small ones keep their digits.

use std::f64::consts::PI;

use fenchel_kernels::transform::{Kind, Transform};
use fenchel_kernels::{array, memory, stencil, threads};

use super::kernel::Kernel;
use super::padded::impulse_response;

/// A transform costs as much as this many terms an entry.
const MOST_TERMS: usize = 200;

/// At the frequencies of the Fourier transform of an array of this `shape`.
pub fn periodic(kernel: &Kernel, shape: &[usize]) -> Vec<f64> {
    if kernel.is_symmetric() && kernel.shape[0] <= MOST_TERMS {
        return by_axes(kernel, shape, 2.0 * PI);
    }
    let response = impulse_response::<f64>(kernel, shape, &kernel.origin);
    let (size, mut parts) = (response.len(), memory::zeros(2 * response.len()));
    Transform::new(Kind::Fourier, shape).forward(&response, &mut parts);
    let (mut gains, (re, im)) = (response, parts.split_at(size));
    array::assign(&mut gains, [re, im], move |[re, im]| size as f64 * (re * re + im * im));
    gains
}

/// At the frequencies of the cosine transform, averaged over the kernel's mirror images.
pub fn mirrored(kernel: &Kernel, shape: &[usize]) -> Vec<f64> {
    by_axes(kernel, shape, PI)
}

/// That mean is the sum of the squares of Σ weight·Π waveₐ(frequencyₐ·offsetₐ), over all ways to
/// take a cosine or a sine for each axis. The sines vanish on a symmetric kernel.
fn by_axes(kernel: &Kernel, shape: &[usize], span: f64) -> Vec<f64> {
    let uneven: Vec<usize> = (0..shape.len()).filter(|&a| !kernel.is_symmetric_along(a)).collect();
    let mut gains = Vec::new();
    for choice in 0..1_usize << uneven.len() {
        let (mut values, mut inner) = (kernel.weights.clone(), 1);
        for axis in (0..shape.len()).rev() {
            let place = uneven.iter().position(|&other| other == axis);
            let is_sine = place.is_some_and(|place| choice >> place & 1 == 1);
            let wave = |k: usize, j: usize| {
                let offset = (kernel.origin[axis] + j as isize) as f64;
                let angle = span * k as f64 * offset / shape[axis] as f64;
                if is_sine { angle.sin() } else { angle.cos() }
            };
            values = contract(&values, [kernel.shape[axis], shape[axis], inner], &wave);
            inner *= shape[axis];
        }
        if gains.is_empty() {
            array::update(&mut values, [], |value, []| value * value);
            gains = values;
        } else {
            array::update(&mut gains, [&values], |sum, [value]| sum + value * value);
        }
    }
    gains
}

/// Maps an array of the shape (any, taps, inner) to (any, length, inner), by the matrix `wave`.
fn contract(
    values: &[f64],
    [taps, length, inner]: [usize; 3],
    wave: &(dyn Fn(usize, usize) -> f64 + Sync),
) -> Vec<f64> {
    let mut out = memory::zeros(values.len() / taps * length);
    let mut matrix = vec![(0, 0.0); length * taps];
    threads::for_rows(&mut matrix, (taps, 64), 32, &|first, rows| {
        for (i, entry) in rows.iter_mut().enumerate() {
            *entry = (i % taps * inner, wave(first + i / taps, i % taps));
        }
    });
    threads::for_rows(&mut out, (inner, 4096 / inner), taps, &|first, lines| {
        for (line, out) in (first..).zip(lines.chunks_exact_mut(inner)) {
            let source = &values[line / length * taps * inner..];
            stencil::apply(source, &matrix[line % length * taps..][..taps], out);
        }
    });
    out
}
