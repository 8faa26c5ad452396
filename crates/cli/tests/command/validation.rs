//! The strength as cross-validation chooses it.

use serde_json::Value;

use crate::{DIABETES, Folder, assert_close, column, number, numbers, parameters};

const FIT: &str = "diabetes.csv --target progression";

/// The chosen candidate, and every candidate's strength, mean error and standard error.
fn curve(report: &Value) -> (usize, [Vec<f64>; 3]) {
    let validation = &report["cross_validation"];
    let lists = ["alphas", "mean_error", "standard_error"].map(|name| numbers(&validation[name]));
    (number(&validation["selected"]) as usize, lists)
}

#[test]
fn the_default_is_the_best_of_a_hundred_strengths() {
    let folder = Folder::new();
    let report = folder.fit(FIT);
    let (selected, [alphas, errors, _]) = curve(&report);
    // The top is the largest covariance of the target with a standardized column.
    assert_close(&[alphas.len() as f64, alphas[0], 1e3 * alphas[99]], &[100.0, 45.16003, 45.16003]);
    assert!(errors.iter().all(|&error| error >= errors[selected]));
    assert_eq!(report["alpha"], alphas[selected]);
    let direct = folder.fit(&format!("{FIT} --alpha {}", alphas[selected]));
    assert_close(&parameters(&report), &parameters(&direct));
}

#[test]
fn one_standard_error_takes_the_strongest_penalty_that_is_as_good() {
    let folder = Folder::new();
    let (best, [_, errors, spreads]) = curve(&folder.fit(FIT));
    let expected = errors.iter().position(|&error| error <= errors[best] + spreads[best]).unwrap();
    assert!(expected < best);
    assert_eq!(curve(&folder.fit(&format!("{FIT} --one-se"))).0, expected);
}

#[test]
fn the_seed_changes_the_result_and_the_threads_do_not() {
    let folder = Folder::new();
    let fit = |options: &str| folder.fit(&format!("{FIT} {options}"));
    assert_eq!(fit("--threads 1"), fit("--threads 3"));
    assert_ne!(fit("--seed 1"), fit("--seed 2"));
}

#[test]
fn out_of_fold_predictions_never_saw_their_row() {
    let folder = Folder::new();
    // At this strength each fit is the mean of the other three targets.
    folder.fit("square.csv --target y --alpha 100 --folds 4 --predictions held-out.csv");
    assert_close(
        &column(&folder.read("held-out.csv"), 0),
        &[-4.0, -2.0, 2.0, 4.0].map(|sum| sum / 3.0),
    );
}

#[test]
fn the_grid_reaches_a_good_fit_in_any_units_of_the_target() {
    let folder = Folder::new();
    let (header, rows) = DIABETES.split_once('\n').unwrap();
    folder.write("large.csv", format!("{header}\n{}", rows.replace('\n', "e6\n")));
    for model in ["lasso", "elastic-net", "ridge"] {
        for (file, unit) in [("diabetes.csv", 1.0), ("large.csv", 1e12)] {
            let (selected, [_, errors, _]) =
                curve(&folder.fit(&format!("{file} --target progression --model {model}")));
            // Least squares has a held-out error near 3000; the mean alone has 5950.
            assert!((2900.0..3100.0).contains(&(errors[selected] / unit)), "{model} on {file}");
        }
    }
}

#[test]
fn a_checkpoint_changes_neither_the_fit_nor_its_plot() {
    let folder = Folder::new();
    for (options, file) in [("--folds 2", "grid"), ("--alpha 0.5", "one")] {
        let fit = |more: &str| {
            let report = folder.fit(&format!("{FIT} {options} --plot path.svg {more}"));
            (parameters(&report), folder.read("path.svg"))
        };
        let (expected, plot) = fit("");
        for _ in 0..2 {
            let (found, drawn) = fit(&format!("--checkpoint {file}"));
            assert_close(&found, &expected);
            assert!(drawn == plot, "{options}");
        }
    }
}
