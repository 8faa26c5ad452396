use fenchel_core::{Conjugate, Function};
use fenchel_functions::{GroupL2, L2, LInf, SortedL1, TotalVariation};
use fenchel_kernels::array;

use super::{assert_near, assert_refused, prox, random, scaled, threaded_prox};

#[test]
fn closed_forms() {
    assert_near(&prox(&L2, &[3.0, 4.0], 1.0), &[2.4, 3.2], 1e-15);
    assert_eq!(prox(&L2, &[3.0, 4.0], 6.0), [0.0; 2]);
    assert_eq!(prox(&LInf, &[0.2, -0.1], 1.0), [0.0; 2]);
    assert_eq!(prox(&LInf, &[3.0, -2.5, 1.0], 1.0), [2.25, -2.25, 1.0]);
    let stairs = prox(&TotalVariation::new(), &[0.0, 0.0, 1.0, 1.0], 0.2);
    assert_near(&stairs, &[0.1, 0.1, 0.9, 0.9], 1e-15);
    let sorted = SortedL1::new([3.0, 1.0, 0.5]).unwrap();
    assert_eq!(sorted.value(&[1.0, -4.0, 2.0]).unwrap(), 14.5);
    assert_eq!(prox(&sorted, &[-4.0, 0.25, 5.0], 1.0), [-2.5, 0.0, 2.5]);
}

#[test]
fn squares_neither_overflow_nor_vanish() {
    let pairs = GroupL2::consecutive(2).unwrap();
    for f in [&L2 as &dyn Function<f64>, &pairs] {
        for unit in [1e-200, 1e200] {
            let v = scaled(&[3.0, 4.0], unit);
            assert_near(&[f.value(&v).unwrap() / unit], &[5.0], 1e-14);
            assert_near(&scaled(&prox(f, &v, unit), 1.0 / unit), &[2.4, 3.2], 1e-14);
        }
    }
}

#[test]
fn groups_shrink_one_by_one() {
    let shapes = [[1, 2, 40_001], [1, 3, 50], [7, 5, 3001], [30_000, 3, 1], [9, 11, 1], [1, 1, 1]];
    for [outer, size, inner] in shapes {
        let group =
            |g: usize| (0..size).map(|k| (g / inner * size + k) * inner + g % inner).collect();
        let groups: Vec<Vec<usize>> = (0..outer * inner).map(group).collect();
        let v = random(outer * size * inner, 1);
        let varied = random(groups.len(), 2).iter().map(|w| (w + 0.5).max(0.0)).collect();
        for weights in [vec![0.7; groups.len()], varied] {
            let (mut expected, mut value) = (v.clone(), 0.0);
            for (group, weight) in groups.iter().zip(&weights) {
                let norm = group.iter().map(|&i| v[i] * v[i]).sum::<f64>().sqrt();
                group.iter().for_each(|&i| expected[i] *= (1.0 - 1.5 * weight / norm).max(0.0));
                value += weight * norm;
            }
            let layouts =
                [GroupL2::along(&[outer, size, inner], 1), GroupL2::indexed(&groups, v.len())];
            for f in layouts.into_iter().chain((inner == 1).then(|| GroupL2::consecutive(size))) {
                let f = f.unwrap().with_weights(&weights).unwrap();
                assert_near(&threaded_prox(&f, &v, 1.5), &expected, 1e-14);
                assert_near(&[f.value(&v).unwrap()], &[value], 1e-11 * value);
            }
        }
    }
}

#[test]
fn entries_outside_the_groups_are_free() {
    let f = GroupL2::indexed(&[[2, 0]], 3).unwrap();
    assert_near(&prox(&f, &[3.0, 7.0, 4.0], 1.0), &[2.4, 7.0, 3.2], 1e-15);
    let mut u = [3.0, 7.0, 4.0];
    assert_eq!(f.gauge(&u).unwrap(), f64::INFINITY);
    f.project_dual(&mut u).unwrap();
    assert_near(&u, &[0.6, 0.0, 0.8], 1e-15);
    assert!(!Function::<f64>::properties(&f).coercive);
}

#[test]
fn the_sorted_norm_spans_l1_and_the_max_norm() {
    let v = random(200, 3);
    let soft: Vec<f64> = v.iter().map(|v| v - v.clamp(-0.3, 0.3)).collect();
    assert_near(&prox(&SortedL1::new([1.0; 200]).unwrap(), &v, 0.3), &soft, 1e-15);
    let first: Vec<f64> = (0..200).map(|i| f64::from(i == 0)).collect();
    assert_near(&prox(&SortedL1::new(first).unwrap(), &v, 9.0), &prox(&LInf, &v, 9.0), 1e-14);
}

/// The running sums of v − x stay within ±step, end at zero, and oppose each jump in full.
#[track_caller]
fn assert_denoised(v: &[f64], x: &[f64], step: f64) {
    let rounding = 1e-13 * v.len() as f64 * array::max_norm(v);
    let mut total = 0.0;
    for i in 0..v.len() {
        total += v[i] - x[i];
        let miss = match x.get(i + 1).map(|next| next - x[i]) {
            None => total.abs(),
            Some(jump) if jump.abs() <= 1e-12 => total.abs() - step,
            Some(jump) => (total + step * jump.signum()).abs(),
        };
        assert!(miss <= rounding, "off by {miss:e} at {i} of {}, with step {step}", v.len());
    }
}

#[test]
fn total_variation_is_optimal_on_any_signal() {
    let f = TotalVariation::new();
    for n in [1, 2, 3, 10, 1000, 300_000] {
        let noise = random(n, n as u64);
        let wave = |i: usize| (40.0 * i as f64 / n as f64).sin();
        let signals: [&dyn Fn(usize) -> f64; 6] = [
            &|i| noise[i],
            &|i| noise[i].round(),
            &wave,
            &|i| wave(i) + if i / 50_000 % 2 == 0 { 0.0 } else { noise[i] },
            &|i| (i as f64 / n as f64).powi(2),
            &|_| 0.3,
        ];
        for signal in signals {
            let v: Vec<f64> = (0..n).map(signal).collect();
            for step in [1e-20, 0.01, 1.0, 300.0, 1e30] {
                assert_denoised(&v, &threaded_prox(&f, &v, step), step);
            }
        }
    }
}

#[test]
fn bad_groups_and_weights_are_refused() {
    assert_refused(GroupL2::indexed(&[[0, 1], [1, 2]], 3), "index 1 is in group 0");
    assert_refused(GroupL2::indexed(&[[0, 3]], 3), "has index 3");
    assert_refused(GroupL2::consecutive(0), "at least 1");
    assert_refused(GroupL2::along(&[2, 3], 2), "no axis 2");
    assert_refused(GroupL2::along(&[usize::MAX, 3], 0), "too large");
    assert_refused(GroupL2::along(&[2, 3], 0).unwrap().with_weights(vec![1.0; 2]), "3 groups");
    assert_refused(Function::<f64>::check_length(&GroupL2::consecutive(2).unwrap(), 3), "divide");
    assert_refused(SortedL1::new([1.0, 2.0]), "must not increase");
    assert_refused(SortedL1::new([f64::NAN]), "entry 0 is NaN");
}
