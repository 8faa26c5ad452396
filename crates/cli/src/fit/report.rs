//! The result of a fit: as text, as JSON and as a model file.

use std::io::{self, Write};

use fenchel::linear::{CrossValidation, Fit};
use fenchel::{Status, Traffic};
use fenchel_io::{LinearModel, printable};
use indicatif::DecimalBytes;
use serde_json::{Map, json};

use super::recipe::{Model, PenaltyKind};
use super::solve::{Outcome, alphas};
use super::terms::Terms;
use super::training::Training;
use super::{Args, table};
use crate::console;
use crate::names::spelling;
use crate::numbers::{counted, rounded};

/// The most targets that a title names.
const MOST_NAMED: usize = 3;

pub struct Report<'a> {
    pub args: &'a Args,
    pub terms: &'a Terms,
    pub training: &'a Training,
    pub outcome: &'a Outcome,
    pub model: LinearModel,
    /// What reading and all the fits have cost the network.
    traffic: Traffic,
}

impl<'a> Report<'a> {
    pub fn new(
        args: &'a Args,
        terms: &'a Terms,
        training: &'a Training,
        outcome: &'a Outcome,
        traffic: Traffic,
    ) -> Self {
        let (fit, parameters) = (&outcome.fit, terms.recipe.parameters());
        let finite = |value: f64| value.is_finite().then_some(value);
        let model = LinearModel {
            loss: terms.loss().name().into(),
            penalty: spelling(&match terms.recipe.penalty {
                PenaltyKind::L1 | PenaltyKind::L2 => PenaltyKind::ElasticNet,
                other => other,
            }),
            parameters: parameters.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            targets: training.target_names.clone(),
            offset: training.offset_name.clone(),
            classes: training.classes.clone(),
            features: training.schema.clone(),
            categories: training.categories.clone(),
            means: training.means.clone(),
            predictors: fit.outputs().map(|output| training.predictor(output)).collect(),
            alpha: fit.alpha,
            standardize: !args.no_standardize,
            objective: finite(fit.objective),
            gap: fit.proven_gap(),
            residual: finite(fit.residual).filter(|_| fit.proven_gap().is_none()),
            status: outcome.status().to_string(),
        };
        Self { args, terms, training, outcome, model, traffic }
    }

    /// The model and what it predicts.
    pub fn title(&self) -> String {
        let targets = match &self.model.targets[..] {
            [] => None,
            few if few.len() <= MOST_NAMED => Some(few.join(", ")),
            many => Some(format!("{} targets", many.len())),
        };
        let classes = match &self.model.classes[..] {
            [] => None,
            [no, yes] => Some(format!("{yes} against {no}")),
            many => Some(format!("{} classes", many.len())),
        };
        let title = self.terms.recipe.title();
        let title = match targets.into_iter().chain(classes).collect::<Vec<_>>()[..] {
            [] => title,
            ref subject => format!("{title} of {}", subject.join(", ")),
        };
        printable(&title).into()
    }

    /// What keeps the result from being taken at face value.
    pub fn warnings(&self) -> Vec<String> {
        let Outcome { fit, validation, path, .. } = self.outcome;
        let mut warnings = Vec::new();
        if fit.status != Status::Converged {
            warnings.push(format!("the fit did not converge: {}", fit.message));
        }
        let fold_fits =
            validation.iter().flat_map(|validation| validation.fold_fits.iter().flatten());
        warnings.extend(unconverged("of cross-validation", fold_fits));
        warnings.extend(unconverged("of the plotted path", path.iter()));
        if validation.as_ref().is_some_and(is_cut_short) {
            warnings.push("the error is still falling at the weakest penalty tried; try a smaller --alpha with --folds 5".into());
        }
        warnings
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (model, fit) = (&self.model, &self.outcome.fit);
        let one_or_list = |values: Vec<f64>| match values[..] {
            [only] => json!(only),
            _ => json!(values),
        };
        let entry = |(feature, values)| (model.features.name(feature), one_or_list(values));
        let validation = self.outcome.validation.as_ref().map(|validation| {
            json!({
                "folds": validation.fold_fits.len(),
                "unconverged_fits": self.outcome.unconverged_folds().count(),
                "selected": validation.selected,
                "alphas": alphas(validation),
                "mean_error": validation.mean,
                "standard_error": validation.standard_error,
            })
        });
        let report = json!({
            "model": spelling(&self.args.model),
            "status": model.status,
            "objective": model.objective,
            "gap": model.gap,
            "residual": model.residual,
            "iterations": fit.iterations,
            "method": fit.method,
            "ranks": self.training.rows_by_rank.len(),
            "rounds": self.traffic.rounds,
            "bytes_sent": self.traffic.bytes_sent,
            "rows": self.training.rows(),
            "features": model.features.count(),
            "targets": model.targets,
            "classes": model.classes,
            "loss": model.loss,
            "penalty": spelling(&self.terms.recipe.penalty),
            "alpha": model.alpha,
            "l1_ratio": model.parameters.get("l1_ratio"),
            "delta": model.parameters.get("delta"),
            "quantile": model.parameters.get("quantile"),
            "gamma": model.parameters.get("gamma"),
            "intercept": one_or_list(model.predictors.iter().map(|p| p.intercept).collect()),
            "coefficients": table::by_feature(model, true).into_iter().map(entry).collect::<Map<_, _>>(),
            "cross_validation": validation,
        });
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (rows, features) = (self.training.rows(), self.model.features.count());
        let (rows, features) = (counted(rows, "row"), counted(features, "feature"));
        let nonzero = table::by_feature(&self.model, false).len();
        writeln!(out, "{}: {rows}, {features}, {nonzero} in the model\n", self.title())?;
        table::write(&self.model, out)?;
        writeln!(out)?;
        console::write_facts(out, &self.facts())
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let (fit, validation) = (&self.outcome.fit, &self.outcome.validation);
        let mut alpha = rounded(fit.alpha, 6);
        if self.model.standardize {
            alpha += " on standardized features";
        }
        if self.args.alpha.is_none() {
            alpha += if self.args.one_se {
                ", by the one-standard-error rule"
            } else {
                ", the best by cross-validation"
            };
        }
        let mut facts = vec![("alpha", alpha)];
        let recipe = &self.terms.recipe;
        if recipe.model == Model::Svc {
            facts.push(("loss", spelling(&recipe.loss)));
        }
        for (name, value) in recipe.parameters() {
            match name {
                "l1_ratio" if matches!(recipe.penalty, PenaltyKind::L1 | PenaltyKind::L2) => {}
                "l1_ratio" => facts.push(("l1 ratio", rounded(value, 6))),
                _ => facts.push((name, rounded(value, 6))),
            }
        }
        if let Some(CrossValidation { mean, standard_error, selected, fold_fits, .. }) = validation
        {
            let (error, spread) =
                (rounded(mean[*selected], 5), rounded(standard_error[*selected], 2));
            let (measure, folds) = (recipe.loss.error_name(), fold_fits.len());
            facts.push(("CV error", format!("{error} ± {spread} ({measure} over {folds} folds)")));
        }
        let mut status = format!(
            "{} after {} of {}",
            fit.status,
            counted(fit.iterations, "iteration"),
            fit.method
        );
        if self.outcome.status() != fit.status {
            status =
                format!("{} in cross-validation; the final fit {status}", self.outcome.status());
        }
        let certificate = match fit.proven_gap() {
            Some(gap) => console::gap_fact(gap),
            None => {
                let meaning = "the distance from a stationary point; no gap is proven";
                ("residual", format!("{:.1e} ({meaning})", fit.residual))
            }
        };
        facts.extend([("objective", rounded(fit.objective, 9)), certificate, ("status", status)]);
        if let ranks @ 2.. = self.training.rows_by_rank.len() {
            let (rounds, sent) = (self.traffic.rounds, DecimalBytes(self.traffic.bytes_sent));
            facts.push(("ranks", format!("{ranks}, which sent {sent} in {rounds} rounds")));
        }
        facts
    }
}

fn unconverged<'a>(which: &str, fits: impl Iterator<Item = &'a Fit> + Clone) -> Option<String> {
    let total = fits.clone().count();
    let mut failed = fits.filter(|fit| fit.status != Status::Converged);
    let first = failed.next()?;
    let (count, alpha) = (1 + failed.count(), rounded(first.alpha, 6));
    Some(format!(
        "{count} of the {total} fits {which} did not converge; at alpha {alpha}: {}",
        first.message
    ))
}

/// Whether the last strength is the best, by more than a standard error over the last tenth.
fn is_cut_short(validation: &CrossValidation) -> bool {
    let CrossValidation { mean, standard_error, best, .. } = validation;
    *best + 1 == mean.len() && mean[*best - mean.len() / 10] > mean[*best] + standard_error[*best]
}
