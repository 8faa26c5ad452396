use fenchel_core::{Basis, Operator, operator_norm};
use fenchel_kernels::{Real, array};
use fenchel_operators::{Boundary, Convolution};

use crate::support::*;

const BOUNDARIES: [Boundary; 3] = [Boundary::Reflect, Boundary::Periodic, Boundary::Zero];

fn extended(mut position: isize, length: isize, boundary: Boundary) -> Option<usize> {
    while !(0..length).contains(&position) {
        position = match boundary {
            Boundary::Zero => return None,
            Boundary::Periodic => position - length * position.signum(),
            Boundary::Reflect if position < 0 => -1 - position,
            Boundary::Reflect => 2 * length - 1 - position,
        };
    }
    Some(position as usize)
}

fn convolve(
    psf: &[f64],
    psf_shape: &[usize],
    shape: &[usize],
    boundary: Boundary,
    x: &[f64],
) -> Vec<f64> {
    let taps: Vec<_> =
        psf.iter().enumerate().map(|(j, weight)| (unravel(j, psf_shape), weight)).collect();
    let output = |i: Vec<usize>| {
        let terms = taps.iter().filter_map(|(j, weight)| {
            let source = (0..shape.len()).try_fold(0, |flat, a| {
                let position = (i[a] + psf_shape[a] / 2) as isize - j[a] as isize;
                Some(flat * shape[a] + extended(position, shape[a] as isize, boundary)?)
            });
            Some(*weight * x[source?])
        });
        terms.sum()
    };
    (0..x.len()).map(|i| output(unravel(i, shape))).collect()
}

/// A kernel without structure, a separable one, a blur, and a symmetric one that is not separable.
fn kernels(shape: &[usize]) -> [Vec<f64>; 4] {
    let over_offsets = |weight: &dyn Fn(Vec<f64>) -> f64| -> Vec<f64> {
        let offsets = |j| {
            unravel(j, shape).iter().zip(shape).map(|(&j, k)| j as f64 - (k / 2) as f64).collect()
        };
        (0..size(shape)).map(|j| weight(offsets(j))).collect()
    };
    let square = |offsets: Vec<f64>| offsets.iter().map(|t| t * t).sum::<f64>();
    [
        random(size(shape), 7),
        over_offsets(&|offsets| offsets.iter().map(|t| (t + 0.3).sin()).product()),
        over_offsets(&|offsets| (-square(offsets) / 8.0).exp()),
        over_offsets(&|offsets| square(offsets).cos()),
    ]
}

fn assert_convolves<T: Real>(shape: &[usize], psf_shape: &[usize]) {
    for (kind, psf) in kernels(psf_shape).iter().enumerate() {
        for boundary in BOUNDARIES {
            let operator =
                Convolution::<T>::new(&array::converted(psf), psf_shape, shape, boundary).unwrap();
            let context = format!("kernel {kind} of {psf_shape:?} on {shape:?}, {boundary:?}");
            assert_twin(&operator, |x| convolve(psf, psf_shape, shape, boundary, x), &context);
        }
    }
}

fn small_kernels<T: Real>() {
    for shape in SHAPES {
        for lengths in [[1, 1, 1, 1], [3, 3, 3, 1], [4, 4, 1, 2], [1, 5, 2, 3]] {
            assert_convolves::<T>(shape, &lengths[..shape.len()]);
        }
    }
}

fn large_kernels<T: Real>() {
    let cases: [[&[usize]; 2]; 5] = [
        [&[5], &[23]],
        [&[3, 2], &[8, 9]],
        [&[900], &[701]],
        [&[30, 32], &[25, 27]],
        [&[23, 19], &[30, 31]],
    ];
    cases.into_iter().for_each(|[shape, psf_shape]| assert_convolves::<T>(shape, psf_shape));
}

fn large_arrays<T: Real>() {
    let cases: [[&[usize]; 2]; 3] =
        [[&[40_001], &[6]], [&[190, 200], &[5, 3]], [&[120, 100, 3], &[3, 4, 1]]];
    cases.into_iter().for_each(|[shape, psf_shape]| assert_convolves::<T>(shape, psf_shape));
}

in_both_precisions!(small_kernels, large_kernels, large_arrays);

/// The values are those of `scipy.ndimage.convolve`.
#[test]
fn an_even_kernel_is_centred_as_in_scipy() {
    let expected = [
        [1124.0, 1248.0, 2488.0, 4884.0],
        [8124.0, 1248.0, 2481.0, 4812.0],
        [124.0, 1248.0, 2480.0, 4800.0],
    ];
    for (boundary, expected) in BOUNDARIES.into_iter().zip(expected) {
        let operator = Convolution::new(&[1.0, 10.0, 100.0, 1000.0], &[4], &[4], boundary).unwrap();
        assert_eq!(written(4, |out| operator.apply(&[1.0, 2.0, 4.0, 8.0], out)), expected);
    }
}

#[test]
fn structure_is_reported_where_it_exists() {
    let on_ten =
        |psf: &[f64], boundary| Convolution::new(psf, &[psf.len()], &[10], boundary).unwrap();
    let basis =
        |psf: &[f64], boundary| on_ten(psf, boundary).spectrum().map(|spectrum| spectrum.basis);
    assert_eq!(basis(&[1.0, 2.0], Boundary::Periodic), Some(Basis::Fourier(vec![10])));
    assert_eq!(basis(&[1.0, 2.0, 1.0], Boundary::Reflect), Some(Basis::Cosine(vec![10])));
    assert_eq!(basis(&[0.0, 1.0, 2.0, 1.0], Boundary::Reflect), Some(Basis::Cosine(vec![10])));
    assert_eq!(basis(&[1.0, 1.0], Boundary::Reflect), None);
    assert_eq!(basis(&[1.0, 2.0, 1.0], Boundary::Zero), None);
    assert!(on_ten(&[1.0; 99], Boundary::Zero).entries().is_some());
    let blur = |length: usize| {
        Convolution::new(&vec![1.0; length * length], &[length; 2], &[200; 2], Boundary::Zero)
            .unwrap()
    };
    assert!(blur(3).entries().is_some() && blur(15).entries().is_none());
    assert_eq!((blur(3).norm_bound(), blur(101).norm_bound()), (Some(9.0), None));

    // A shift shows the last entry twice.
    let norm = operator_norm(&on_ten(&[1.0, 0.0, 0.0], Boundary::Reflect)).unwrap();
    assert!((norm / 2f64.sqrt() - 1.0).abs() < 1e-9, "{norm}");
}

#[test]
fn bad_kernels_are_refused() {
    let new = |psf: &[f64], psf_shape: &[usize]| {
        Convolution::new(psf, psf_shape, &[4, 4], Boundary::Reflect)
    };
    assert_refused(new(&[1.0, f64::INFINITY], &[1, 2]), "psf: contains infinity at entry 1");
    assert_refused(new(&[1.0, 1.0], &[2]), "as many axes");
    assert_refused(new(&[1.0, 1.0], &[2, 2]), "has 2 entries");
    assert_refused(new(&[], &[0, 2]), "no entries");
    assert_conforms(&new(&[0.0; 4], &[2, 2]).unwrap(), "a kernel of zeros");
}
