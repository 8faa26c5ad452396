//! The result of a fit: as text, as JSON and as a model file.

use std::io::{self, Write};

use clap::ValueEnum;
use fenchel::Status;
use fenchel::linear::{CrossValidation, Fit};
use fenchel_io::{LinearModel, Schema, printable};
use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use super::Args;
use super::args::Model;
use super::solve::{Outcome, alphas};
use super::training::Training;
use crate::console;
use crate::numbers::{counted, rounded};

/// The most coefficients in the readable table.
const MOST_LISTED: usize = 50;

pub struct Report<'a> {
    pub args: &'a Args,
    pub training: &'a Training,
    pub outcome: &'a Outcome,
    pub model: LinearModel,
}

impl<'a> Report<'a> {
    pub fn new(
        args: &'a Args,
        l1_ratio: f64,
        training: &'a Training,
        outcome: &'a Outcome,
    ) -> Self {
        let fit = &outcome.fit;
        let finite = |value: f64| value.is_finite().then_some(value);
        let model = LinearModel {
            loss: args.model.loss().name().into(),
            target: training.target.clone(),
            classes: training.classes.clone(),
            features: training.schema.clone(),
            coefficients: training.nonzeros(&fit.coefficients),
            intercept: fit.coefficients.intercept,
            alpha: fit.alpha,
            l1_ratio,
            standardize: !args.no_standardize,
            objective: finite(fit.objective),
            gap: finite(fit.gap),
            status: outcome.status().to_string(),
        };
        Self { args, training, outcome, model }
    }

    /// The model and what it predicts.
    pub fn title(&self) -> String {
        let title = self.args.model.title();
        let title = match (&self.model.target, &self.model.classes[..]) {
            (Some(target), [no, yes]) => format!("{title} of {target}, {yes} against {no}"),
            (None, [no, yes]) => format!("{title} of {yes} against {no}"),
            (Some(target), _) => format!("{title} of {target}"),
            (None, _) => title.into(),
        };
        printable(&title).into()
    }

    /// What keeps the result from being taken at face value.
    pub fn warnings(&self) -> Vec<String> {
        let Outcome { fit, validation, path } = self.outcome;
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

    /// The coefficients by feature, with those that are zero if `zeros` is set and they have names.
    fn coefficients(&self, zeros: bool) -> Vec<(usize, f64)> {
        let stored = &self.model.coefficients;
        let nonzeros = stored.indices.iter().copied().zip(stored.values.iter().copied());
        match &self.model.features {
            Schema::Named { names } if zeros => {
                let mut all: Vec<_> = (0..names.len()).map(|feature| (feature, 0.0)).collect();
                nonzeros.for_each(|entry| all[entry.0] = entry);
                all
            }
            _ => nonzeros.collect(),
        }
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (model, fit) = (&self.model, &self.outcome.fit);
        let entry = |(feature, value)| (model.features.name(feature), Value::from(value));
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
            "model": self.args.model.to_possible_value().map(|value| value.get_name().to_owned()),
            "status": model.status,
            "objective": model.objective,
            "gap": model.gap,
            "iterations": fit.iterations,
            "method": fit.method,
            "rows": self.training.rows(),
            "features": model.features.count(),
            "classes": model.classes,
            "alpha": model.alpha,
            "l1_ratio": model.l1_ratio,
            "intercept": model.intercept,
            "coefficients": self.coefficients(true).into_iter().map(entry).collect::<Map<_, _>>(),
            "cross_validation": validation,
        });
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (rows, features) = (self.training.rows(), self.model.features.count());
        let (rows, features) = (counted(rows, "row"), counted(features, "feature"));
        let nonzero = self.model.coefficients.values.len();
        writeln!(out, "{}: {rows}, {features}, {nonzero} in the model\n", self.title())?;
        self.write_coefficients(out)?;
        writeln!(out)?;
        console::write_facts(out, &self.facts())
    }

    fn write_coefficients(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut listed = self.coefficients(self.model.features.count() <= MOST_LISTED);
        let unlisted = listed.len().saturating_sub(MOST_LISTED);
        if unlisted > 0 {
            listed.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            listed.truncate(MOST_LISTED);
        }
        let name = |feature| printable(&self.model.features.name(feature)).into_owned();
        let rows: Vec<_> = [("(intercept)".to_owned(), self.model.intercept)]
            .into_iter()
            .chain(listed.into_iter().map(|(feature, value)| (name(feature), value)))
            .map(|(name, value)| (name, rounded(value, 6)))
            .collect();
        let whole = |number: &str| number.find(['.', 'e']).unwrap_or(number.len());
        let name_width = rows.iter().map(|(name, _)| name.width()).max().unwrap_or(0);
        let whole_width = rows.iter().map(|(_, number)| whole(number)).max().unwrap_or(0);
        writeln!(out, "{:name_width$}  coefficient", "feature")?;
        for (name, number) in &rows {
            let padding = name_width - name.width() + whole_width - whole(number);
            writeln!(out, "{name}  {}{number}", " ".repeat(padding))?;
        }
        if unlisted > 0 {
            writeln!(out, "and {unlisted} smaller, which --json lists")?;
        }
        Ok(())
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
        if matches!(self.args.model, Model::ElasticNet | Model::Logistic) {
            facts.push(("l1 ratio", rounded(self.model.l1_ratio, 6)));
        }
        if let Some(CrossValidation { mean, standard_error, selected, fold_fits, .. }) = validation
        {
            let (error, spread) =
                (rounded(mean[*selected], 5), rounded(standard_error[*selected], 2));
            let (measure, folds) = (self.args.model.error_name(), fold_fits.len());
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
        facts.extend([
            ("objective", rounded(fit.objective, 9)),
            console::gap_fact(fit.gap),
            ("status", status),
        ]);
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
