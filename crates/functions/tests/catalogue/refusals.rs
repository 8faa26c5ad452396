//! Bad input to the separable functions and the rules of calculus.

use fenchel_core::Result;
use fenchel_functions::conformance::{check_function, check_gradient};
use fenchel_functions::*;

#[track_caller]
fn assert_refused<F>(result: Result<F>, message: &str) {
    assert_eq!(result.err().map(|error| error.to_string()).as_deref(), Some(message));
}

fn pair() -> SharedFunction<'static, f64> {
    L1::weighted(vec![1.0, 2.0]).unwrap().shared()
}

#[test]
fn bad_parameters_are_named() {
    assert_refused(
        L1::weighted(vec![1.0, -1.0]),
        "weights: must be finite and at least 0, but entry 1 is -1",
    );
    assert_refused(SquaredL2::new(f64::NAN), "c: must be finite, not NaN");
    assert_refused(
        SquaredL2::weighted(vec![0.0; 2], vec![1.0; 3]),
        "weights: has 3 entries, not 2",
    );
    assert_refused(Huber::new(0.0), "delta: must be finite and above 0, not 0");
    assert_refused(Logistic::new(vec![1.0, 0.0]), "labels: must be -1 or 1, but entry 1 is 0");
    assert_refused(Quantile::new(1.5), "quantile: must be from 0 to 1, not 1.5");
    assert_refused(Scad::new(1.0, 1.0), "gamma: must be finite and above 1, not 1");
    assert_refused(Bounds::new(f64::NAN, 1.0), "lower: must be finite or -inf, not NaN");
    assert_refused(
        Bounds::new(vec![0.0, 2.0], 1.0),
        "lower: is above upper at entry 1 (2 > 1), so the box is empty",
    );
}

#[test]
fn rules_refuse_what_they_cannot_do() {
    assert_refused(pair().scaled(-1.0), "factor: must be finite and at least 0, not -1");
    assert_refused(pair().shifted(vec![0.0; 3]), "b: has 3 entries, not 2");
    assert_refused(pair().precomposed(0.0), "a: must be finite and not 0, not 0");
    assert_refused(pair().moreau_envelope(0.0), "gamma: must be finite and above 0, not 0");
    assert_refused(
        Calculus::<f64>::conjugated(L0::new()),
        "function: L0 is not known to be convex",
    );
    let sum = |slices: [_; 2]| SeparableSum::new(4, slices.map(|slice| (pair(), slice)));
    assert_refused(sum([0..2, 1..3]), "parts: the slice 1..3 of L1 overlaps another");
    assert_refused(sum([0..2, 3..5]), "parts: the slice 3..5 of L1 passes the end of 4 entries");
    assert_refused(sum([0..2, 3..4]), "parts: the slice 3..4 of L1 does not have 2 entries");
}

#[test]
fn checks_refuse_what_they_cannot_test() {
    assert_refused(check_function(&pair(), 3, 0), "length: L1 takes 2 entries, not 3");
    assert_refused(check_gradient(&pair(), &[1.0, 1.0], 0), "function: L1 has no gradient");
    assert_refused(
        check_gradient(&LogBarrier::new(), &[-1.0], 0),
        "x: is not a point around which value and gradient are finite",
    );
}
