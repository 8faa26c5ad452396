//! Each scalar function against the definitions of its derivatives, prox and conjugate.

use fenchel_core::{Function, Interval, SampleLoss};
use fenchel_functions::{
    ElasticNetPenalty, KinkedLoss, LogisticLoss, MarginLoss, PoissonLoss, RampLoss, ScalarLoss,
    ScalarPenalty, SoftmaxLoss, SquaredLoss, SumOfLosses, SumOfPenalties,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn check_loss<L: ScalarLoss>(loss: L, z: f64, other: f64, y: f64) {
    let derivative = |f: &dyn Fn(f64) -> f64| (f(z + 1e-5) - f(z - 1e-5)) / 2e-5;
    assert!((loss.slope(z, y) - derivative(&|z| loss.value(z, y))).abs() < 1e-7);
    assert!((loss.curvature(z, y) - derivative(&|z| loss.slope(z, y))).abs() < 1e-7);
    assert!(loss.curvature_bound().is_none_or(|bound| loss.curvature(z, y) <= bound));
    // The supremum that defines the conjugate is reached where the slope matches.
    let u = loss.slope(other, y);
    assert!((loss.conjugate(u, y) - (u * other - loss.value(other, y))).abs() < 1e-12);
    assert!(
        (loss.young_gap(z, u, y) - (loss.value(z, y) + loss.conjugate(u, y) - u * z)).abs() < 1e-11
    );
}

/// The slopes of a loss of one row of three outputs, and Young's gap at those of `other`.
fn check_row_loss(loss: &dyn SampleLoss, z: [f64; 3], other: [f64; 3]) {
    let at = |z: [f64; 3]| {
        let mut slopes = [0.0; 3];
        (loss.slopes(0, &z, &mut slopes), slopes)
    };
    let ((value, slopes), (other_value, dual)) = (at(z), at(other));
    for (k, slope) in slopes.iter().enumerate() {
        let moved =
            |step: f64| at(std::array::from_fn(|j| z[j] + if j == k { step } else { 0.0 })).0;
        assert!((slope - (moved(1e-6) - moved(-1e-6)) / 2e-6).abs() < 1e-6);
    }
    let tangent = other_value + (0..3).map(|k| dual[k] * (z[k] - other[k])).sum::<f64>();
    assert!((loss.young_gap(&z, &dual, 1.0) - (value - tangent)).abs() < 1e-11);
}

fn penalties() -> impl Strategy<Value = ElasticNetPenalty> {
    let weight = || prop_oneof![Just(0.0), 0.01..3.0];
    (weight(), weight(), any::<bool>()).prop_map(|(l1, l2, positive)| ElasticNetPenalty {
        l1,
        l2,
        positive,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn losses_match_their_definitions(z in -30.0..30.0, other in -30.0..30.0, y in -3.0..3.0_f64) {
        check_loss(SquaredLoss, z, other, y);
        check_loss(LogisticLoss, z, other, y.signum());
        assert!((LogisticLoss.value(z, 1.0) / (-z).exp().ln_1p() - 1.0).abs() < 1e-14);
    }

    #[test]
    fn counts_and_ramps_match_their_definitions(z in -3.0..3.0, other in -3.0..3.0, y in -3.0..3.0_f64) {
        let lopsided = KinkedLoss::new(Interval { low: -0.3, high: 1.2 });
        check_loss(PoissonLoss, z, other, y.max(0.0));
        check_loss(lopsided, z, other, y);
        check_loss(lopsided.rounded(0.7), z, other, y);
        check_loss(KinkedLoss::HINGE, z, other, y.signum());
        check_loss(RampLoss::squared_hinge(), z, other, y.signum());
        assert!((RampLoss::squared_hinge().value(z, -1.0) - (1.0 + z).max(0.0).powi(2)).abs() < 1e-14);
    }

    #[test]
    fn losses_of_several_classes_match_their_definitions(
        z in proptest::array::uniform3(-3.0..3.0),
        other in proptest::array::uniform3(-3.0..3.0),
        label in 0..3_usize,
    ) {
        let (margin, mut dual) = (MarginLoss::new(vec![label], vec![0.6], 3), [0.0; 3]);
        let worst = (0..3).map(|k| z[k] - z[label] + f64::from(k != label)).fold(0.0, f64::max);
        assert!((margin.slopes(0, &z, &mut dual) - 0.6 * worst).abs() < 1e-14);
        check_row_loss(&margin, z, other);
        check_row_loss(&*margin.smoothed(&dual, 1.5).unwrap(), other, z);
        check_row_loss(&SoftmaxLoss { labels: vec![label], weights: vec![0.6], classes: 3 }, z, other);
    }

    #[test]
    fn the_prox_minimizes_its_objective(penalty in penalties(), v in -5.0..5.0_f64, step in 0.01..10.0) {
        let objective = |t: f64| penalty.value(t) + (t - v).powi(2) / (2.0 * step);
        let (t, grid) = (penalty.prox(v, step), (-500..=500).map(|k| f64::from(k) / 100.0));
        assert!(grid.map(objective).all(|value| objective(t) <= value + 1e-12));

        // What the prox takes off is a subgradient, at which Young's inequality is tight.
        let u = (v - t) / step;
        assert!(penalty.subgradients(t).excess(u) < 1e-12);
        let u = penalty.conjugate_domain().clamp(u);
        assert!((penalty.value(t) + penalty.conjugate(u) - u * t).abs() < 1e-11);
    }

    #[test]
    fn a_piece_describes_the_penalty_over_its_span(penalty in penalties(), t in 0.01..5.0, other in -5.0..5.0) {
        let piece = penalty.piece(t).unwrap();
        let step = piece.span.clamp(other) - t;
        let model = penalty.value(t) + piece.slope * step + 0.5 * piece.curvature * step * step;
        assert!((penalty.value(t + step) - model).abs() < 1e-11);
        assert_eq!(penalty.piece(0.0).is_none(), penalty.l1 > 0.0 || penalty.positive);
    }
}

#[test]
fn penalty_weights_free_and_exclude() {
    let lasso = ElasticNetPenalty { l1: 1.0, ..Default::default() };
    let penalties =
        SumOfPenalties::new(lasso, 3, Some(&[0.0, f64::INFINITY, 0.5]), Some(&[1.0, 1.0, 4.0]))
            .unwrap();
    let mut v = [3.0_f32, 3.0, -3.0, 3.0];
    Function::<f32>::as_prox(&penalties).unwrap().prox(&mut v, 1.0).unwrap();
    assert_eq!(v, [3.0, 0.0, -1.0, 3.0]);
    assert_eq!(penalties.value(&v).unwrap(), 2.0);
    let conjugate =
        |u: [f64; 4]| Function::<f64>::as_conjugate(&penalties).unwrap().conjugate(&u).unwrap();
    assert_eq!(conjugate([0.0, 9.0, -2.0, 0.0]), 0.0);
    assert_eq!(
        [conjugate([0.1, 0.0, 0.0, 0.0]), conjugate([0.0, 0.0, 0.0, 0.1])],
        [f64::INFINITY; 2]
    );
}

#[test]
fn a_sample_without_weight_counts_for_nothing() {
    let losses = SumOfLosses::new(SquaredLoss, vec![1.0, 0.0], vec![2.0, 0.0]).unwrap();
    let mut gradient = [7.0; 2];
    assert_eq!(losses.as_smooth().unwrap().gradient(&[4.0, 1e200], &mut gradient).unwrap(), 9.0);
    assert_eq!(gradient, [6.0, 0.0]);
    assert_eq!(losses.as_conjugate().unwrap().conjugate(&gradient).unwrap(), 6.0 * 4.0 - 9.0);
}
