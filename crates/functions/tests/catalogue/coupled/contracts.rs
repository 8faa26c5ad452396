//! What every function owes, whatever its formula.

use fenchel_core::Function;
use fenchel_functions::conformance::check_function;
use fenchel_functions::{
    Affine, GroupL2, HalfSpace, L1Ball, L2, L2Ball, LInf, LeastSquares, LogDet, Multinomial,
    Nuclear, PsdCone, Quadratic, RankAtMost, SecondOrderCone, Simplex, SortedL1, SparsityAtMost,
    TotalVariation,
};
use fenchel_kernels::{Real, array};

use super::{dense, product, random};

const LENGTH: usize = 16;

/// Calls `check` with every function, made for [`LENGTH`] entries.
fn with_each<T: Real>(mut check: impl FnMut(&dyn Function<T>)) {
    let (wide, tall) = (random(5 * LENGTH, 1), random(LENGTH * 40, 2));
    let definite = product(&tall, &tall, 40);
    let indefinite = definite.iter().map(|entry| entry - 2.0).collect();
    // Its null space is exact. Steps of 10¹⁶ would magnify the rounding of any other.
    let mut padded = tall.clone();
    padded[..5 * 40].fill(0.0);
    let singular = product(&padded, &padded, 40);
    let [wide, tall, singular, definite, indefinite] =
        [wide, tall, singular, definite, indefinite].map(|a| array::converted::<f64, T>(&a));
    let falling: Vec<f64> = (0..LENGTH).map(|i| (5 - i / 3) as f64).collect();
    let listed = GroupL2::indexed(&[vec![9, 0, 4], vec![], vec![15], vec![1, 2]], LENGTH).unwrap();
    let functions: [&dyn Function<T>; 27] = [
        &L2,
        &LInf,
        &GroupL2::consecutive(4).unwrap(),
        &GroupL2::along(&[2, 8], 0).unwrap(),
        &listed.with_weights(vec![2.0, 1.0, 0.0, 0.1]).unwrap(),
        &SortedL1::new(falling).unwrap(),
        &TotalVariation::new(),
        &Nuclear::new(4, 4).unwrap(),
        &Nuclear::new(2, 8).unwrap(),
        &L1Ball::new(2.0).unwrap(),
        &L2Ball::new(2.0).unwrap(),
        &L2Ball::new(0.0).unwrap(),
        &Simplex::new(2.0).unwrap(),
        &HalfSpace::new(&wide[..LENGTH], -0.5).unwrap(),
        &Affine::new(dense(&wide, 5), random(5, 3)).unwrap(),
        &Affine::new(dense(&wide, 5), 0.0).unwrap(),
        &SecondOrderCone,
        &PsdCone::new(4).unwrap(),
        &SparsityAtMost::new(3),
        &RankAtMost::new(2, 4, 4).unwrap(),
        &LogDet::new(4).unwrap(),
        &Multinomial::new([0, 3, 3, 1], 4).unwrap(),
        &Quadratic::new(dense(&definite, LENGTH), random(LENGTH, 4)).unwrap(),
        &Quadratic::new(dense(&singular, LENGTH), 0.5).unwrap(),
        &Quadratic::new(dense(&indefinite, LENGTH), 0.0).unwrap(),
        &LeastSquares::new(dense(&wide, 5), random(5, 5)).unwrap(),
        &LeastSquares::new(dense(&tall, 40), random(40, 6)).unwrap(),
    ];
    functions.into_iter().for_each(&mut check);
}

fn assert_conformance<T: Real>() {
    let mut failures = Vec::new();
    with_each::<T>(|f| {
        let failure = (0..4).find_map(|seed| check_function(f, LENGTH, seed).err());
        failures.extend(failure.map(|error| error.to_string()));
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn all_conform_in_double_precision() {
    assert_conformance::<f64>();
}

#[test]
fn all_conform_in_single_precision() {
    assert_conformance::<f32>();
}

#[test]
fn an_entry_that_is_not_finite_shows_in_the_value_and_stops_nothing() {
    with_each::<f64>(|f| {
        for fault in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let mut v = random(LENGTH, 7);
            v[0] = fault;
            assert!(!f.value(&v).unwrap().is_finite(), "{} at {fault}", f.name());
            if let Some(conjugate) = f.as_conjugate() {
                conjugate.project_dual(&mut v.clone()).unwrap();
                assert!(!conjugate.gauge(&v).unwrap().is_nan(), "{} at {fault}", f.name());
            }
            if let Some(prox) = f.as_prox() {
                prox.prox(&mut v, 1.0).unwrap();
                assert!(!fault.is_nan() || array::max_norm(&v).is_nan(), "{} hides NaN", f.name());
            }
        }
    });
}
