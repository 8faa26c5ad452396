//! Model files.

use fenchel_io::{Category, LinearModel, Nonzeros, Predictor, Result, Schema};

use crate::assert_error;

fn predictor(intercept: f64) -> Predictor {
    let coefficients = Nonzeros { indices: vec![0, 2], values: vec![0.1 + 0.2, -5e-324] };
    Predictor { coefficients, intercept }
}

fn model(features: Schema) -> LinearModel {
    LinearModel {
        loss: "logistic".into(),
        penalty: "elastic-net".into(),
        parameters: [("l1_ratio".into(), 0.5)].into(),
        targets: vec!["outcome".into()],
        offset: None,
        classes: vec!["no".into(), "sí \"yes\"".into()],
        features,
        categories: Vec::new(),
        means: None,
        predictors: vec![predictor(f64::MAX)],
        alpha: 1.0 / 3.0,
        standardize: true,
        objective: Some(2.2250738585072014e-308),
        gap: None,
        residual: None,
        status: "max_iter".into(),
    }
}

fn indexed() -> LinearModel {
    model(Schema::Indexed { count: 1_000_000, index_base: 1 })
}

fn to_text(model: &LinearModel) -> String {
    let mut bytes = Vec::new();
    model.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn from_text(text: &str) -> Result<LinearModel> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    LinearModel::read(file.path())
}

#[test]
fn a_model_comes_back_exactly_and_stays_small() {
    for model in
        [indexed(), model(Schema::Named { names: ["a", "b", "c"].map(String::from).into() })]
    {
        let text = to_text(&model);
        assert_eq!(from_text(&text).unwrap(), model);
        assert!(text.len() < 1000);
    }
}

#[test]
fn a_file_of_version_1_still_opens() {
    let text = r#"{
        "format": "fenchel-linear-model", "format_version": 1,
        "loss": "logistic", "target": "outcome", "classes": ["no", "sí \"yes\""],
        "features": {"count": 1000000, "index_base": 1},
        "coefficients": {"indices": [0, 2], "values": [0.30000000000000004, -5e-324]},
        "intercept": 1.7976931348623157e308, "alpha": 0.3333333333333333, "l1_ratio": 0.5,
        "standardize": true, "objective": 2.2250738585072014e-308, "gap": null, "status": "max_iter"
    }"#;
    assert_eq!(from_text(text).unwrap(), indexed());
    assert!(from_text(&text.replace("\"outcome\"", "null")).unwrap().targets.is_empty());
    assert_error(from_text(&text.replace("intercept", "bias")), &["missing field `intercept`"]);
}

#[test]
fn a_newer_foreign_or_damaged_file_is_refused() {
    let good = to_text(&indexed());
    let cases = [
        (r#"{"format": "fenchel-linear-model", "format_version": 4}"#.to_owned(), "version 4"),
        ("a,b\n1,2\n".to_owned(), "not a fenchel-linear-model file"),
        (r#"{"name": "other"}"#.to_owned(), "not a fenchel-linear-model file"),
        (good[..good.len() / 2].to_owned(), "damaged: EOF"),
        (good.replace("\"intercept\"", "\"bias\""), "missing field `intercept`"),
        (good.replace("1000000", "2"), "past the last feature"),
        (good.replace("      0,", "      2,"), "do not increase"),
        (good.replace("      0,", ""), "differ in number"),
        (good.replace("\"index_base\": 1", "\"index_base\": 7"), "neither 0 nor 1"),
        (good.replace("\"no\",", "\"no\", \"maybe\","), "predictors do not go with"),
    ];
    for (text, reason) in cases {
        assert_error(from_text(&text), &[reason]);
    }
}

#[test]
fn a_model_that_could_not_be_read_is_not_written() {
    let error = LinearModel { predictors: vec![predictor(f64::NAN)], ..indexed() }
        .write(&mut Vec::new())
        .unwrap_err();
    assert!(error.to_string().contains("not finite"));
}

#[test]
fn a_file_of_version_2_still_opens() {
    let text = r#"{
        "format": "fenchel-linear-model", "format_version": 2,
        "loss": "logistic", "penalty": "elastic-net", "parameters": {"l1_ratio": 0.5},
        "targets": ["outcome"], "offset": null, "classes": ["no", "sí \"yes\""],
        "features": {"count": 1000000, "index_base": 1},
        "predictors": [{
            "coefficients": {"indices": [0, 2], "values": [0.30000000000000004, -5e-324]},
            "intercept": 1.7976931348623157e308
        }],
        "alpha": 0.3333333333333333, "standardize": true, "objective": 2.2250738585072014e-308,
        "gap": null, "residual": null, "status": "max_iter"
    }"#;
    assert_eq!(from_text(text).unwrap(), indexed());
}

#[test]
fn categories_and_means_come_back_or_are_refused() {
    let (levels, shares) = (vec!["p".into(), "q".into()], vec![0.25, 0.75]);
    let model = LinearModel {
        categories: vec![Category { column: "c".into(), first: 1, levels, shares }],
        means: Some(vec![1.5]),
        ..model(Schema::Named { names: ["a", "c=p", "c=q"].map(String::from).into() })
    };
    let good = to_text(&model);
    assert_eq!(from_text(&good).unwrap(), model);
    let cases = [
        ("\"first\": 1", "\"first\": 2", "categories do not go with"),
        ("\"first\": 1", "\"first\": 18446744073709551615", "categories do not go with"),
        ("0.25,", "", "levels and shares differ"),
        ("0.25", "25", "not between 0 and 1"),
        ("1.5", "1.5, 2", "means do not go with"),
    ];
    for (old, new, reason) in cases {
        assert_error(from_text(&good.replace(old, new)), &[reason]);
    }
}
