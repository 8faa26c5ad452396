//! The named models beyond the elastic net, against closed forms.

use fenchel::linear::{
    Dataset, Estimator, Fit, GroupLasso, LinearSvc, Loss, MultiTaskLasso, Objective, Options,
    Penalty, PoissonRegressor, QuantileRegressor, Strength,
};
use fenchel::{Control, Matrix, Order, Status};

/// The four rows (±1, ±1), whose columns are orthogonal and of unit size.
const CORNERS: [f64; 8] = [1.0, 1.0, 1.0, -1.0, -1.0, 1.0, -1.0, -1.0];
/// Their products with (3, 4).
const TARGETS: [f64; 4] = [7.0, -1.0, 1.0, -7.0];

fn fit(model: impl Estimator, y: &[f64], offsets: Option<&[f64]>) -> Fit {
    let data = Dataset {
        offsets,
        ..Dataset::new(Matrix::dense(&CORNERS, 4, 2, Order::RowMajor).unwrap(), y)
    };
    let options =
        Options { control: Control { tol: 1e-12, ..Control::default() }, ..Options::default() };
    let fit = model.fit_with(&data, &options).unwrap();
    assert_eq!(fit.status, Status::Converged, "{}", fit.message);
    fit
}

/// Each output's coefficients and then its intercept.
#[track_caller]
fn assert_outputs(fit: &Fit, expected: &[[f64; 3]]) {
    let found: Vec<f64> =
        fit.outputs().flat_map(|own| own.to_dense().into_iter().chain([own.intercept])).collect();
    assert!(fenchel::array::distance(&found, expected.as_flattened()) < 1e-8, "{found:?}");
}

#[test]
fn a_group_shrinks_along_its_own_direction() {
    let together = fit(GroupLasso { groups: &[Some(0), Some(0)], alpha: 1.0 }, &TARGETS, None);
    assert_outputs(&together, &[[2.4, 3.2, 0.0]]);
    let one_free = fit(GroupLasso { groups: &[None, Some(0)], alpha: 1.0 }, &TARGETS, None);
    assert_outputs(&one_free, &[[3.0, 3.0, 0.0]]);
}

#[test]
fn tasks_share_their_features() {
    // The coefficients are (3, 4) for the first feature and (0.3, 0.4) for the second.
    let y = [3.3, 4.4, 2.7, 3.6, -2.7, -3.6, -3.3, -4.4].map(|y| y + 1.0);
    assert_outputs(
        &fit(MultiTaskLasso { alpha: 1.0 }, &y, None),
        &[[2.4, 0.0, 1.0], [3.2, 0.0, 1.0]],
    );
}

#[test]
fn a_hard_margin_has_a_free_intercept() {
    // Only the corner (1, 1) is positive.
    let hard = fit(LinearSvc { c: 100.0, squared: false }, &[1.0, -1.0, -1.0, -1.0], None);
    assert_outputs(&hard, &[[1.0, 1.0, -1.0]]);
    assert!((hard.objective - 1.0).abs() < 1e-10);
}

#[test]
fn offsets_are_exposures() {
    let (counts, offsets) = ([24.0, 3.0, 4.0, 1.0], [2.0_f64.ln(), 0.0, 0.0, 0.0]);
    let rates = fit(PoissonRegressor { alpha: 0.0 }, &counts, Some(&offsets));
    assert_outputs(&rates, &[[3.0_f64, 4.0, 12.0].map(|factor| 0.5 * factor.ln())]);
}

#[test]
fn a_quantile_is_the_intercept_under_a_strong_penalty() {
    let model = QuantileRegressor { quantile: 0.6, alpha: 5.0 };
    assert_outputs(&fit(model, &TARGETS, None), &[[0.0, 0.0, 1.0]]);
}

#[test]
fn a_concave_penalty_is_a_firm_threshold_without_a_gap() {
    let model = Objective {
        loss: Loss::Squared,
        penalty: Penalty::Mcp { gamma: 3.5 },
        strength: Strength::PerSample(1.0),
    };
    let firm = fit(model, &TARGETS, None);
    assert_outputs(&firm, &[[2.8, 4.0, 0.0]]);
    assert!(firm.proven_gap().is_none() && firm.residual <= 1e-12);
}

#[test]
fn sorted_weights_can_tie_coefficients() {
    let model = Objective {
        loss: Loss::Squared,
        penalty: Penalty::SortedL1 { weights: &[2.5, 0.5] },
        strength: Strength::PerSample(1.0),
    };
    assert_outputs(&fit(model, &TARGETS, None), &[[2.0, 2.0, 0.0]]);
}
