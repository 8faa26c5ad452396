//! What `fenchel complete` prints.

use std::io::{self, Write};

use fenchel::lowrank::{Labels, Model, Recommendations};
use fenchel_io::{Column, write_csv};
use serde_json::{Map, Value, json};

use crate::console;
use crate::failure::Result;
use crate::numbers::{counted, rounded};

pub struct Report<'a> {
    pub model: &'a Model,
    /// Those of the columns of users and of items.
    pub names: &'a [String],
    pub top: Option<Vec<Recommendations>>,
}

impl Report<'_> {
    pub fn print(&self, as_json: bool) -> Result<()> {
        if self.model.summary.repeats > 0 {
            let repeats = counted(self.model.summary.repeats, "row");
            console::say(
                "note",
                format!("{repeats} repeated a pair; each pair counts once, with its mean rating"),
            );
        }
        match &self.top {
            _ if as_json => console::print(|out| self.write_json(out)),
            None => console::print(|out| self.write_text(out)),
            Some(top) => {
                // The table is the result, and must stay one.
                let _ = self.write_text(&mut io::stderr());
                console::print(|out| self.write_csv(top, out))
            }
        }
    }

    fn ids(&self) -> [&[String]; 2] {
        self.model.labels().map(|labels| labels.map_or(&[][..], Labels::names))
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (summary, [users, items]) = (&self.model.summary, self.model.shape());
        let ratings = counted(self.model.known(), "rating");
        writeln!(out, "{ratings} by {} of {}\n", counted(users, "user"), counted(items, "item"))?;
        let mut facts =
            vec![("rank", self.model.rank().to_string()), ("alpha", rounded(summary.alpha, 4))];
        facts.extend(summary.held_out.map(|held| {
            let baseline = if summary.bias_weights.is_some() { "biases alone" } else { "no model" };
            let [error, without] = [held.error, held.baseline_error].map(|error| rounded(error, 4));
            (
                "error",
                format!(
                    "{error} (root mean square on {} held-out ratings; {without} with {baseline})",
                    held.count
                ),
            )
        }));
        facts.push(("objective", rounded(summary.objective, 9)));
        facts.push(summary.gap.map_or_else(
            || {
                (
                    "residual",
                    format!(
                        "{:.1e} (of a stationary point; this problem is not convex)",
                        summary.residual
                    ),
                )
            },
            console::gap_fact,
        ));
        facts.push((
            "status",
            format!("{} after {}", summary.status, counted(summary.iterations, "iteration")),
        ));
        console::write_facts(out, &facts)
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (model, [users, items]) = (self.model, self.ids());
        let mut report = json!(model.summary);
        let sizes = [
            ("rank", model.rank()),
            ("users", users.len()),
            ("items", items.len()),
            ("ratings", model.known()),
        ];
        sizes.into_iter().for_each(|(name, size)| report[name] = size.into());
        if let Some(top) = &self.top {
            let entry = |&(item, rating): &(u32, f64)| json!({ "item": items[item as usize], "prediction": rating });
            let lists = top.iter().map(|best| best.iter().map(entry).collect::<Value>());
            report["recommendations"] =
                users.iter().cloned().zip(lists).collect::<Map<_, _>>().into();
        }
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    fn write_csv(&self, top: &[Recommendations], out: &mut dyn Write) -> io::Result<()> {
        let [users, items] = self.ids();
        let rows = || {
            users
                .iter()
                .zip(top)
                .flat_map(|(user, best)| best.iter().map(move |entry| (user, entry)))
        };
        let columns = [
            (self.names[0].clone(), Column::Text(rows().map(|(user, _)| user.as_str()).collect())),
            (
                self.names[1].clone(),
                Column::Text(rows().map(|(_, entry)| items[entry.0 as usize].as_str()).collect()),
            ),
            ("prediction".into(), Column::Numbers(rows().map(|(_, entry)| entry.1).collect())),
        ];
        write_csv(&columns, out)
    }
}
