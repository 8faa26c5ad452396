use fenchel_core::Function;
use fenchel_functions::{
    Affine, HalfSpace, L1Ball, L2Ball, PsdCone, RankAtMost, SecondOrderCone, Simplex,
    SparsityAtMost,
};
use fenchel_kernels::{Real, array, vector};

use super::{assert_near, assert_refused, dense, product, prox, random, scaled, threaded_prox};

fn simplex_by_sorting(v: &[f64], radius: f64) -> Vec<f64> {
    let mut sorted = v.to_vec();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let (mut total, mut level) = (0.0, f64::NEG_INFINITY);
    for (entry, count) in sorted.iter().zip(1..) {
        total += entry;
        level = level.max((total - radius) / f64::from(count));
    }
    v.iter().map(|v| (v - level).max(0.0)).collect()
}

#[test]
fn the_simplex_and_the_l1_ball_agree_with_sorting() {
    let shapes: [fn(f64) -> f64; 4] = [|t| t, |t| (3.0 * t).round(), |t| t.powi(41), |t| t - 5.0];
    for (n, shape) in [1, 2, 17, 1000, 100_003].into_iter().flat_map(|n| shapes.map(|s| (n, s))) {
        let v: Vec<f64> = random(n, 4).into_iter().map(shape).collect();
        let sizes: Vec<f64> = v.iter().map(|v| v.abs()).collect();
        for radius in [0.0, 0.01, 1.0, 0.1 * n as f64, 9.0 * n as f64] {
            let x = threaded_prox(&Simplex::new(radius).unwrap(), &v, 1.0);
            assert_near(&x, &simplex_by_sorting(&v, radius), 1e-12);
            let kept = simplex_by_sorting(&sizes, radius.min(vector::sum(&sizes)));
            let signed: Vec<f64> = kept.iter().zip(&v).map(|(x, v)| x.copysign(*v)).collect();
            assert_near(&threaded_prox(&L1Ball::new(radius).unwrap(), &v, 1.0), &signed, 1e-12);
        }
    }
}

#[test]
fn tiny_and_huge_radii_are_exact() {
    for radius in [1e-8, 1e8] {
        let x = prox(&Simplex::new(radius).unwrap(), &[1e17, 3.0, 1e17], 1.0);
        assert_eq!(x, [0.5 * radius, 0.0, 0.5 * radius]);
        assert_eq!(prox(&L1Ball::new(radius).unwrap(), &[1.0, -1e17], 1.0), [0.0, -radius]);
        let x = prox(&L2Ball::new(radius).unwrap(), &[3e17, 4e17], 1.0);
        assert_near(&x, &[0.6 * radius, 0.8 * radius], 1e-15 * radius);
    }
    // A million entries share what the first one leaves.
    let mut v = vec![0.0; 1_000_000];
    v[0] = 0.7;
    assert_eq!(Simplex::default().value(&prox(&Simplex::default(), &v, 1.0)).unwrap(), 0.0);
}

fn projections_land_inside_and_stay<T: Real>() {
    let (normal, a) = (array::converted::<_, T>(&random(36, 5)), array::converted(&random(144, 6)));
    let sets: [Box<dyn Function<T>>; 11] = [
        Box::new(Simplex::new(1e-8).unwrap()),
        Box::new(L1Ball::new(1e-8).unwrap()),
        Box::new(L2Ball::new(1e8).unwrap()),
        Box::new(HalfSpace::new(normal.clone(), 1e-8).unwrap()),
        Box::new(HalfSpace::new(normal.clone(), 0.0).unwrap()),
        Box::new(Affine::new(dense(&a, 4), 1.0).unwrap()),
        Box::new(Affine::new(dense(&a, 4), 0.0).unwrap()),
        Box::new(SecondOrderCone),
        Box::new(PsdCone::new(6).unwrap()),
        Box::new(SparsityAtMost::new(5)),
        Box::new(RankAtMost::new(2, 4, 9).unwrap()),
    ];
    // The last two lie along normals, so that next to nothing of them is left.
    let directions = [random(36, 7), scaled(&random(36, 8), -1.0), random(36, 5), random(36, 6)];
    for (set, direction) in sets.iter().flat_map(|set| directions.iter().map(move |d| (set, d))) {
        for distance in [1e-12, 1.0, 1e6, 1e15] {
            let x = prox(&**set, &array::converted(&scaled(direction, distance)), 1.0);
            assert_eq!(set.value(&x).unwrap(), 0.0, "{} from {distance:e}", set.name());
            assert_eq!(prox(&**set, &x, 1.0), x, "{} from {distance:e}", set.name());
        }
    }
}

#[test]
fn projections_from_any_distance_land_inside_and_stay() {
    projections_land_inside_and_stay::<f64>();
    projections_land_inside_and_stay::<f32>();
}

#[test]
fn closed_forms() {
    assert_near(
        &prox(&HalfSpace::new([1.0, 1.0], 1.0).unwrap(), &[2.0, 1.0], 1.0),
        &[1.0, 0.0],
        1e-15,
    );
    assert_near(&prox(&SecondOrderCone, &[1.0, 3.0, 4.0], 1.0), &[3.0, 1.8, 2.4], 1e-15);
    assert_eq!(prox(&SecondOrderCone, &[-5.0, 3.0, 4.0], 1.0), [0.0; 3]);
    let v = [1.0, -3.0, 1.0, 0.5, -1.0];
    assert_eq!(prox(&SparsityAtMost::new(3), &v, 1.0), [1.0, -3.0, 1.0, 0.0, 0.0]);
    assert_eq!(prox(&SparsityAtMost::new(0), &v, 1.0), [0.0; 5]);
    assert_eq!(prox(&SparsityAtMost::new(9), &v, 1.0), v);
}

#[test]
fn repeated_and_rescaled_rows_leave_an_affine_set_as_it_is() {
    let (mut a, v) = (random(5 * 12, 9), random(12, 10));
    let mut b = product(&a, &random(12, 11), 12);
    let plain = prox(&Affine::new(dense(&a, 5), &b).unwrap(), &v, 1.0);
    assert_near(&product(&a, &plain, 12), &b, 1e-14);

    a.extend((0..12).map(|j| a[j] - a[12 + j]).collect::<Vec<_>>());
    b.push(b[0] - b[1]);
    for (i, factor) in [1e-8, 1e8, 1.0, 1e4, 1e-4, 1e-6].into_iter().enumerate() {
        array::scale(&mut a[12 * i..][..12], factor);
        b[i] *= factor;
    }
    assert_near(&prox(&Affine::new(dense(&a, 6), &b).unwrap(), &v, 1.0), &plain, 1e-13);
    b[5] *= 1.0 + 1e-6;
    assert_refused(Affine::new(dense(&a, 6), &b), "is empty");
}

#[test]
fn empty_sets_and_bad_numbers_are_refused() {
    assert_refused(Simplex::new(-1.0), "radius");
    assert_refused(L1Ball::new(f64::NAN), "radius");
    assert_refused(L2Ball::new(f64::INFINITY), "radius");
    assert_refused(Function::<f64>::check_length(&Simplex::default(), 0), "empty");
    assert_refused(HalfSpace::new([0.0, 0.0], -1.0), "is zero");
    assert_refused(HalfSpace::new([0.0, f64::NAN], 1.0), "entry 1 is NaN");
    assert_refused(Affine::new(dense(&[0.0, 0.0], 1), 1.0), "is empty");
    assert_refused(Affine::new(dense(&[1.0, 0.0], 1), vec![1.0; 2]), "has 2 entries, not 1");
    assert_refused(PsdCone::new(usize::MAX), "too large");
    assert_refused(RankAtMost::new(1, 0, 3), "empty");
}
