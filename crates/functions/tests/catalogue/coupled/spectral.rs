use fenchel_core::{Conjugate, Function, Smooth};
use fenchel_functions::{LogDet, Nuclear, PsdCone, RankAtMost};
use fenchel_kernels::array;

use super::{assert_near, product, prox, random, threaded_prox};

/// A row-major matrix with `count` orthonormal columns, by Gram and Schmidt.
fn basis(rows: usize, count: usize, seed: u64) -> Vec<f64> {
    let mut columns = random(rows * count, seed);
    for j in 0..count {
        let (done, rest) = columns.split_at_mut(j * rows);
        let column = &mut rest[..rows];
        for other in done.chunks(rows).chain(done.chunks(rows)) {
            array::add(column, -array::dot(column, other), other);
        }
        array::scale(column, 1.0 / array::norm(column));
    }
    (0..rows * count).map(|k| columns[k % count * rows + k / count]).collect()
}

/// U diag(`map`(index, value)) Vᵀ
fn compose(u: &[f64], values: &[f64], v: &[f64], map: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let n = values.len();
    let left: Vec<f64> = u.iter().enumerate().map(|(k, u)| u * map(k % n, values[k % n])).collect();
    product(&left, v, n)
}

#[test]
fn singular_values_shrink_and_are_cut() {
    for (rows, columns) in [(1, 1), (1, 5), (7, 3), (6, 6), (150, 260), (300, 140)] {
        let n = rows.min(columns);
        let (u, v) = (basis(rows, n, 1), basis(columns, n, 2));
        let graded = (0..n).map(|k| 1e-12f64.powf(k as f64 / n as f64)).collect();
        let repeated =
            (0..n).map(|k| if k < 2 { 1.0 } else { 0.25 * f64::from(2 * k < n) }).collect();
        let spectra: [Vec<f64>; 2] = [graded, repeated];
        for (values, unit) in spectra.iter().zip([1e-170, 1e170]) {
            let with =
                |map: &dyn Fn(usize, f64) -> f64| compose(&u, values, &v, |k, s| unit * map(k, s));
            let (x, f) = (with(&|_, s| s), Nuclear::new(rows, columns).unwrap());
            let found = [f.value(&x).unwrap() / unit, f.gauge(&x).unwrap() / unit];
            assert_near(&found, &[values.iter().sum(), 1.0], 1e-12);
            for step in [2.0, 0.1, 2e-3, 1e-9] {
                let expected = with(&|_, s| (s - step).max(0.0));
                assert_near(&threaded_prox(&f, &x, unit * step), &expected, 1e-12 * unit);
            }
            for rank in [0, 2, n.div_ceil(2).max(2), n] {
                let set = RankAtMost::new(rank, rows, columns).unwrap();
                let expected = with(&|k, s| if k < rank { s } else { 0.0 });
                assert_near(&threaded_prox(&set, &x, 1.0), &expected, 1e-12 * unit);
            }
        }
    }
}

#[test]
fn the_nuclear_norm_follows_its_argument() {
    let f = Nuclear::new(2, 2).unwrap();
    let values = [[3.0, 0.0, 0.0, -2.0], [3.0, 0.0, 0.0, 1.0], [6.0, 0.0, 0.0, 2.0]];
    assert_near(&values.map(|x| f.value(&x).unwrap()), &[5.0, 4.0, 8.0], 1e-14);
}

#[test]
fn eigenvalues_are_clipped_and_lifted() {
    for n in [1, 2, 9, 200] {
        let (q, values) = (basis(n, n, 3), random(n, 4));
        let with = |map: &dyn Fn(f64) -> f64| compose(&q, &values, &q, |_, t| map(t));
        let (mut v, skew) = (with(&|t| t), random(n * n, 5));
        (0..n * n).for_each(|k| v[k] += skew[k] - skew[k % n * n + k / n]);
        assert_near(
            &threaded_prox(&PsdCone::new(n).unwrap(), &v, 1.0),
            &with(&|t| t.max(0.0)),
            1e-13,
        );

        let f = LogDet::new(n).unwrap();
        assert_near(&prox(&f, &v, 0.3), &with(&|t| 0.5 * (t + (t * t + 1.2).sqrt())), 1e-13);
        let (x, mut gradient) = (with(&f64::exp), vec![0.0; n * n]);
        let value = f.gradient(&x, &mut gradient).unwrap();
        assert_near(&[value], &[-values.iter().sum::<f64>()], 1e-11);
        assert_near(&gradient, &with(&|t| -(-t).exp()), 1e-13);
        assert_near(&[f.young_gap(&x, &gradient).unwrap()], &[0.0], 1e-11);
    }
}

#[test]
fn a_determinant_needs_a_symmetric_definite_matrix() {
    let f = LogDet::new(2).unwrap();
    for x in [[1.0, 0.5, 0.0, 1.0], [-1.0, 0.0, 0.0, -1.0], [0.0; 4]] {
        assert_eq!(f.value(&x).unwrap(), f64::INFINITY);
    }
    assert!(f.value(&prox(&f, &[1e4_f32, 2e4, 2e4, 1e4], 1e-6)).unwrap().is_finite());
}
