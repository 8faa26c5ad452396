//! Cross-validation against fits on copies of the folds.

use fenchel::distributed::on_threads;
use fenchel::linear::{
    Estimator, Fold, Loss, Options, Rule, Scoring, Validation, alpha_grid, cross_validate,
};
use fenchel::{Communicator, Control, Matrix, Order, Status};

use crate::synthetic::{LAYOUTS, Synthetic};

fn rows_of(problem: &Synthetic, rows: &[usize]) -> Synthetic {
    let pick = |values: &Vec<f64>| rows.iter().map(|&i| values[i]).collect();
    Synthetic {
        columns: problem.columns.iter().map(pick).collect(),
        y: pick(&problem.y),
        weights: problem.weights.as_ref().map(pick),
        loss: problem.loss,
    }
}

#[test]
fn folds_as_weights_match_folds_as_copies() {
    let options = Options {
        standardize: true,
        control: Control { tol: 1e-12, ..Default::default() },
        ..Default::default()
    };
    for (loss, layout) in [Loss::Squared, Loss::Logistic]
        .into_iter()
        .flat_map(|loss| LAYOUTS.map(|layout| (loss, layout)))
    {
        let mut problem = Synthetic::new(loss, 90, 25, 0.6, 1.0, 5);
        problem.weights = Some((0..90).map(|i| f64::from(1 + i % 3)).collect());
        let folds = Fold::shuffled(90, 4, 0).unwrap();
        let (candidates, found) = problem.with_data(layout, |data| {
            let grid = |ratio: f64| {
                alpha_grid(loss, ratio, 8, 0.01, data, &options)
                    .unwrap()
                    .into_iter()
                    .map(move |alpha| (alpha, ratio))
            };
            let candidates: Vec<_> = grid(0.5)
                .chain(grid(1.0))
                .map(|(alpha, ratio)| problem.objective(alpha, ratio))
                .collect();
            let validation = Validation {
                folds: &folds,
                scoring: Scoring::Deviance,
                rule: Rule::OneStandardError,
            };
            let found = cross_validate(&candidates, data, &validation, &options).unwrap();
            (candidates, found)
        });

        for (number, fold) in folds.iter().enumerate() {
            let (train, test) = (rows_of(&problem, &fold.train), rows_of(&problem, &fold.test));
            for (k, candidate) in candidates.iter().enumerate() {
                let fit =
                    train.with_data(LAYOUTS[0], |data| candidate.fit_with(data, &options).unwrap());
                let deviance = 2.0 * test.judge(0.0, 1.0, &options, &fit.coefficients).0;
                assert!((found.errors[k][number] / deviance - 1.0).abs() < 1e-5);
                if k == found.selected {
                    assert!(
                        fold.test
                            .iter()
                            .zip(test.predict(&fit.coefficients))
                            .all(|(&row, z)| (found.predictions[row] - z).abs() < 1e-5)
                    );
                }
            }
        }

        let (best, chosen) = (found.best, found.selected);
        assert!(found.mean.iter().all(|&mean| mean >= found.mean[best]));
        let variance =
            found.errors[best].iter().map(|error| (error - found.mean[best]).powi(2)).sum::<f64>()
                / 3.0;
        let limit = found.mean[best] + (variance / 4.0).sqrt();
        assert_eq!(Some(chosen), (best / 8 * 8..=best).find(|&k| found.mean[k] <= limit));
        let refit =
            problem.with_data(layout, |data| candidates[chosen].fit_with(data, &options).unwrap());
        assert!(
            found.fit.status == Status::Converged
                && (found.fit.objective / refit.objective - 1.0).abs() < 1e-11
        );
    }
}

#[test]
fn folds_partition_the_rows() {
    let sizes = |folds: &[Fold]| folds.iter().map(|fold| fold.test.len()).collect::<Vec<_>>();
    let contiguous = Fold::contiguous(8, 3).unwrap();
    assert_eq!((sizes(&contiguous), &contiguous[1].test[..]), (vec![3, 3, 2], &[3, 4, 5][..]));
    let labels: Vec<f64> = (0..30).map(|i| if i < 3 { 1.0 } else { -1.0 }).collect();
    for fold in Fold::stratified(&labels, 3, 7).unwrap() {
        assert_eq!(
            (fold.test.iter().filter(|&&row| row < 3).count(), fold.test.len(), fold.train.len()),
            (1, 10, 20)
        );
    }
    assert!(Fold::contiguous(3, 4).is_err() && Fold::shuffled(3, 1, 0).is_err());
}

#[test]
fn a_bad_fold_is_named() {
    let problem = Synthetic::new(Loss::Logistic, 10, 3, 1.0, 0.0, 6);
    let refusal = |train: Vec<usize>| {
        let validation = Validation {
            folds: &[Fold { train, test: vec![5] }],
            scoring: Scoring::Misclassification,
            rule: Rule::Best,
        };
        problem.with_data(LAYOUTS[0], |data| {
            cross_validate(&[problem.objective(0.1, 1.0)], data, &validation, &Options::default())
                .unwrap_err()
                .to_string()
        })
    };
    assert!(
        refusal(vec![0]).starts_with("cv: in the training rows of fold 0, y: has only one class")
    );
    assert!(refusal(vec![0, 1, 10]).starts_with("cv: fold 0 names row 10"));
}

#[test]
fn folds_are_the_same_however_the_rows_are_shared() {
    let labels: Vec<f64> =
        (0..83).map(|i| if i < 9 { 7.0 } else { f64::from(i * i % 5) }).collect();
    let whole = Fold::stratified(&labels, 4, 3).unwrap();
    for label in [0.0, 1.0, 4.0, 7.0] {
        let held = |fold: &Fold| fold.test.iter().filter(|&&row| labels[row] == label).count();
        assert!(whole.iter().all(|a| whole.iter().all(|b| held(a) <= held(b) + 1)));
    }
    for cuts in [&[0, 5, 83][..], &[0, 0, 9, 9, 10, 60, 83, 83]] {
        let parts = on_threads(cuts.len() - 1, |comm| {
            let own = &labels[cuts[comm.rank()]..cuts[comm.rank() + 1]];
            Fold::stratified_across(own, 4, 3, comm).unwrap()
        });
        let parts = parts.unwrap();
        for (k, fold) in whole.iter().enumerate() {
            let shifted = parts
                .iter()
                .zip(cuts)
                .flat_map(|(own, cut)| own[k].test.iter().map(move |row| row + cut));
            assert_eq!(shifted.collect::<Vec<_>>(), fold.test);
        }
    }
}

#[test]
fn any_two_rows_share_a_fold_as_often_as_chance_has_it() {
    let (rows, seeds) = (20, 2000);
    let mut meetings = vec![0_usize; rows];
    for seed in 0..seeds {
        let folds = Fold::shuffled(rows, 4, seed).unwrap();
        let with_first = folds.iter().find(|fold| fold.test[0] == 0).unwrap();
        with_first.test.iter().for_each(|&row| meetings[row] += 1);
    }
    // Each count is binomial, with mean 2000 · 4/19 = 421 and deviation 18.
    assert!(meetings[1..].iter().all(|count| count.abs_diff(421) < 72), "{meetings:?}");
}

#[test]
fn deviations_are_those_of_all_agents_rows() {
    let (values, cuts) = ([1e9, 0.0, 1e9, 0.0, 1e9 + 2.0, 0.0, 1e9 + 2.0, 4.0], [0, 1, 1, 4]);
    let pooled = on_threads(3, |comm| {
        let own = &values[2 * cuts[comm.rank()]..2 * cuts[comm.rank() + 1]];
        let x = Matrix::dense(own, own.len() / 2, 2, Order::RowMajor).unwrap();
        fenchel::linear::deviations(&x, comm).unwrap()
    });
    for deviations in pooled.unwrap() {
        assert!((deviations[0] - 1.0).abs() < 1e-6 && (deviations[1] - 3_f64.sqrt()).abs() < 1e-12);
    }
}
