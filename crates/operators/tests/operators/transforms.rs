use std::f64::consts::{PI, SQRT_2};

use fenchel_core::Operator;
use fenchel_kernels::transform::{Filter, Kind, fast_length};
use fenchel_kernels::{Real, array};
use fenchel_operators::{Boundary, Dct, Fourier, Gradient, Wavelet, WaveletKind};

use crate::support::*;

fn cosines<T: Real>() {
    for shape in SHAPES {
        let entry = |k, i| {
            let factors = unravel(k, shape).into_iter().zip(unravel(i, shape)).zip(*shape).map(
                |((k, i), &n)| {
                    let size = if k == 0 { 1.0 } else { SQRT_2 } / (n as f64).sqrt();
                    size * (PI * (k * (2 * i + 1) % (4 * n)) as f64 / (2 * n) as f64).cos()
                },
            );
            factors.product()
        };
        assert_entries(&Dct::<T>::new(shape).unwrap(), entry, &format!("{shape:?}"));
    }
}

fn exponentials<T: Real>() {
    for shape in SHAPES {
        let size = size(shape);
        let entry = |k, i| {
            let axes = unravel(k % size, shape).into_iter().zip(unravel(i, shape)).zip(*shape);
            let angle =
                -2.0 * PI * axes.map(|((k, i), &n)| (k * i % n) as f64 / n as f64).sum::<f64>();
            (if k < size { angle.cos() } else { angle.sin() }) / (size as f64).sqrt()
        };
        assert_entries(&Fourier::<T>::new(shape).unwrap(), entry, &format!("{shape:?}"));
    }
}

fn large_transforms<T: Real>() {
    for shape in &LARGE_SHAPES[1..] {
        assert_conforms(&Dct::<T>::new(shape).unwrap(), &format!("cosines on {shape:?}"));
        assert_conforms(&Fourier::<T>::new(shape).unwrap(), &format!("exponentials on {shape:?}"));
    }
}

fn a_filter_takes_gains_in_the_order_of_a_spectrum<T: Real>() {
    for shape in SHAPES.iter().chain(LARGE_SHAPES) {
        for (kind, boundary) in
            [(Kind::Cosine, Boundary::Reflect), (Kind::Fourier, Boundary::Periodic)]
        {
            let gradient: &dyn Operator<f64> = &Gradient::new(shape, boundary).unwrap();
            let ((outputs, inputs), eigenvalues) =
                (gradient.shape(), gradient.spectrum().unwrap().eigenvalues);
            let differences = written(outputs, |out| gradient.apply(&random(inputs, 0), out));
            let (mut filter, mut x) = (Filter::<T>::new(kind, shape, |_| 0.0), random(inputs, 0));
            filter.set_gains(|i| eigenvalues.at(i));
            filter.apply(&mut x);
            let expected = written(inputs, |out| gradient.apply_adjoint(&differences, out));
            assert_close(&x, &expected, &format!("{kind:?} on {shape:?}"));
        }
    }
}

/// Daubechies' four taps on each line of the shrinking corner.
fn cascade(shape: &[usize], levels: usize, x: &[f64]) -> Vec<f64> {
    let root = 3f64.sqrt();
    let low = [1.0 + root, 3.0 + root, 3.0 - root, 1.0 - root].map(|tap| tap / (4.0 * SQRT_2));
    let (high, mut x, mut corner) =
        ([low[3], -low[2], low[1], -low[0]], x.to_vec(), shape.to_vec());
    for _ in 0..levels {
        for axis in 0..shape.len() {
            let (before, n, stride) = (x.clone(), corner[axis], size(&shape[axis + 1..]));
            for index in (0..size(&corner))
                .map(|flat| unravel(flat, &corner))
                .filter(|index| index[axis] == 0)
            {
                let (start, even) = (ravel(&index, shape), n / 2 * 2);
                let band = |taps: [f64; 4]| (0..n / 2).map(move |k| (taps, k));
                let sum = |(taps, k): ([f64; 4], usize)| -> f64 {
                    (0..4)
                        .map(|j| taps[j] * before[start + (2 * k + j + even - 1) % even * stride])
                        .sum()
                };
                let loose = (even..n).map(|i| before[start + i * stride]);
                let line = band(low).map(sum).chain(loose).chain(band(high).map(sum));
                line.enumerate().for_each(|(i, value)| x[start + i * stride] = value);
            }
        }
        corner.iter_mut().for_each(|length| *length = length.div_ceil(2));
    }
    x
}

fn wavelets<T: Real>() {
    for shape in SHAPES.iter().chain(LARGE_SHAPES) {
        let most = shape.iter().max().unwrap().next_power_of_two().ilog2().max(1) as usize;
        for levels in [1, most] {
            let wavelet = Wavelet::<T>::new(shape, WaveletKind::Db2, Some(levels)).unwrap();
            assert_twin(
                &wavelet,
                |x| cascade(shape, levels, x),
                &format!("{levels} levels on {shape:?}"),
            );
        }
        for name in ["haar", "db3", "db4", "db6", "db8"] {
            let wavelet = Wavelet::<T>::new(shape, name.parse().unwrap(), None).unwrap();
            assert_conforms(&wavelet, &format!("{name} on {shape:?}"));
        }
    }
}

in_both_precisions!(
    cosines,
    exponentials,
    large_transforms,
    a_filter_takes_gains_in_the_order_of_a_spectrum,
    wavelets
);

#[test]
fn details_vanish_on_polynomials_of_low_degree() {
    for (name, moments) in [("haar", 1), ("db2", 2), ("db3", 3), ("db4", 4), ("db6", 6), ("db8", 8)]
    {
        let wavelet = Wavelet::new(&[32], name.parse().unwrap(), Some(1)).unwrap();
        let detail = |degree: i32| {
            let x: Vec<f64> = (0..32).map(|i| (f64::from(i - 16) / 8.0).powi(degree)).collect();
            let coefficients = written(32, |out| wavelet.apply(&x, out));
            assert!((array::norm(&coefficients) / array::norm(&x) - 1.0).abs() < 1e-14, "{name}");
            coefficients[24].abs()
        };
        assert!(
            (0..moments).all(|degree| detail(degree) < 1e-14) && detail(moments) > 1e-6,
            "{name}"
        );
    }
}

#[test]
fn levels_fit_the_shape() {
    let levels = |shape: &[usize], kind| Wavelet::<f64>::new(shape, kind, None).unwrap().levels();
    assert_eq!((levels(&[64, 1, 100], WaveletKind::Haar), levels(&[64], WaveletKind::Db4)), (6, 3));
    assert_refused(
        Wavelet::<f64>::new(&[8], WaveletKind::Haar, Some(4)),
        "levels: must be from 1 to 3",
    );
    assert_refused("sym4".parse::<WaveletKind>(), "haar");
}

#[test]
fn fast_lengths_are_the_next_smooth_even_numbers() {
    assert_eq!([1, 2, 7, 9, 257, 1024, 1025].map(fast_length), [1, 2, 8, 10, 270, 1024, 1080]);
}
