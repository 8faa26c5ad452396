//! Each scalar function against the definitions of its derivatives, prox and conjugate.

use fenchel_core::Function;
use fenchel_functions::{
    ElasticNetPenalty, LogisticLoss, ScalarLoss, ScalarPenalty, SquaredLoss, SumOfLosses,
    SumOfPenalties,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn check_loss<L: ScalarLoss>(loss: L, z: f64, other: f64, y: f64) {
    let derivative = |f: &dyn Fn(f64) -> f64| (f(z + 1e-5) - f(z - 1e-5)) / 2e-5;
    assert!((loss.slope(z, y) - derivative(&|z| loss.value(z, y))).abs() < 1e-7);
    assert!((loss.curvature(z, y) - derivative(&|z| loss.slope(z, y))).abs() < 1e-7);
    assert!(loss.curvature(z, y) <= L::CURVATURE_BOUND.unwrap());
    // The supremum that defines the conjugate is reached where the slope matches.
    let u = loss.slope(other, y);
    assert!((loss.conjugate(u, y) - (u * other - loss.value(other, y))).abs() < 1e-12);
    assert!(
        (loss.young_gap(z, u, y) - (loss.value(z, y) + loss.conjugate(u, y) - u * z)).abs() < 1e-11
    );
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
