//! Model files, written and read from Rust.

use fenchel::io::Schema;
use fenchel::linear::{
    Dataset, ElasticNet, Estimator, LogisticRegression, Particulars, Ridge, SavedModel,
};
use fenchel::{Matrix, Order};

const X: [f64; 8] = [1.0, 1.0, 1.0, -1.0, -1.0, 1.0, -1.0, -1.0];

fn matrix(columns: usize) -> Matrix<'static> {
    Matrix::dense(&X, X.len() / columns, columns, Order::RowMajor).unwrap()
}

#[test]
fn a_classifier_comes_back_with_its_names() {
    let estimator = LogisticRegression { c: 1.0, l1_ratio: 0.0 };
    let fit = estimator.fit(&Dataset::new(matrix(2), &[1.0, 1.0, -1.0, -1.0])).unwrap();
    let particulars = Particulars {
        features: Some(Schema::Named { names: vec!["age".into(), "dose".into()] }),
        classes: vec!["no".into(), "yes".into()],
        ..Particulars::default()
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    let saved = SavedModel::new(&estimator, &fit, particulars).unwrap();
    saved.save(&path).unwrap();

    let model = SavedModel::load(&path).unwrap();
    assert_eq!(model, saved);
    let scores = model.scores(&matrix(2), None).unwrap();
    assert_eq!(scores, fit.coefficients.predict(&matrix(2)).unwrap());
    assert_eq!(model.classes(&scores).unwrap(), ["yes", "yes", "no", "no"]);
    let yes = model.probabilities(&scores).unwrap()[1];
    assert!((yes - 1.0 / (1.0 + (-scores[0]).exp())).abs() < 1e-15);
    let table = folder.path().join("new.csv");
    std::fs::write(&table, "name,Dose,age\nAda,-1,1\n").unwrap();
    let rows = fenchel::io::read(&[table], &model.request(Default::default())).unwrap();
    assert_eq!(model.scores_of(rows).unwrap().0, [scores[1]]);
    assert!(model.scores(&matrix(4), None).is_err());
    assert!(model.scores(&matrix(2), Some(&[0.0])).is_err());
}

#[test]
fn a_file_holds_the_objective_of_one_sample() {
    let data = Dataset::new(matrix(2), &[4.0, 2.0, -2.0, -4.0]);
    let saved = |estimator: &dyn Estimator| {
        SavedModel::new(estimator, &estimator.fit(&data).unwrap(), Particulars::default()).unwrap()
    };
    for model in [saved(&Ridge { alpha: 4.0 }), saved(&ElasticNet { alpha: 1.0, l1_ratio: 0.0 })] {
        assert_eq!(model.contents().alpha, 1.0);
        assert!((model.contents().objective.unwrap() - 2.5).abs() < 1e-5);
    }
}

#[test]
fn names_must_go_with_the_fit() {
    let ridge = Ridge { alpha: 1.0 };
    let fit = ridge.fit(&Dataset::new(matrix(2), &[4.0, 2.0, -2.0, -4.0])).unwrap();
    let features = Some(Schema::Named { names: vec!["age".into()] });
    let classes = vec!["no".into(), "yes".into()];
    let none = Particulars::default;
    for particulars in [Particulars { features, ..none() }, Particulars { classes, ..none() }] {
        assert!(SavedModel::new(&ridge, &fit, particulars).is_err());
    }
}
