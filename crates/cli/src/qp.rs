//! `fenchel qp`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use fenchel::qp::{self, Method, Options, Problem, Solution};
use fenchel::{Control, Progress, Status};
use fenchel_io::{
    Column, Encoding, Output, OwnedMatrix, Place, QuadraticProgram, printable, write_csv,
};
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Result};
use crate::limits::Limits;
use crate::names::one_of;
use crate::numbers::{counted, non_negative, rounded};
use crate::{Exit, console, input};

/// The most variables that the text shows.
const SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A QPS or MPS file, in fixed or free form, perhaps .gz, .bz2 or .xz; - is standard input
    file: PathBuf,
    /// Write the variables to this CSV file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the result as JSON, with all variables and multipliers
    #[arg(long)]
    json: bool,
    /// The encoding of a file with no byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = input::encoding)]
    encoding: Option<&'static Encoding>,

    /// The algorithm
    #[arg(long, default_value = "auto", value_parser = one_of::<Method>(Method::NAMES))]
    #[arg(help_heading = "Solver")]
    method: Method,
    /// The residuals and the gap to reach, relative to the data
    #[arg(long, default_value = "1e-6", value_parser = non_negative, help_heading = "Solver")]
    tol: f64,
    /// Make --tol absolute, and allow this share of each error's terms on top
    #[arg(long, value_name = "SHARE", value_parser = non_negative, help_heading = "Solver")]
    tol_rel: Option<f64>,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args) -> Result<Exit> {
    let output = args.output.as_ref().map(|path| Output::new(path, &[&args.file])).transpose()?;
    let mut program = fenchel_io::read_mps(&args.file, args.encoding)?;
    program.notes.iter().for_each(|note| console::say("note", note));
    let solution = solve(&mut program, args)?;

    // No file is replaced until all that can fail has succeeded.
    let report = Report { program: &program, solution: &solution };
    let output = output.filter(|_| solution.certificate.is_none());
    let staged = output.as_ref().map(|file| file.stage(|out| report.write_csv(out))).transpose()?;
    console::print(|out| if args.json { report.write_json(out) } else { report.write_text(out) })?;
    staged.map(|staged| staged.commit()).transpose()?;
    if solution.success() {
        return Ok(Exit::Success);
    }
    console::say("warning", format!("the run did not converge: {}", report.verdict()));
    if let Some(path) = args.output.as_ref().filter(|_| solution.certificate.is_some()) {
        console::say("note", format!("there is no solution, so {} is not written", path.display()));
    }
    Ok(Exit::NotConverged)
}

fn solve(program: &mut QuadraticProgram, args: &Args) -> Result<Solution> {
    let [p, a] = [&mut program.p, &mut program.a].map(std::mem::take).map(OwnedMatrix::sparse);
    let QuadraticProgram { q, l, u, constant, .. } = &*program;
    let problem = Problem { p: p.view()?, q, a: a.view()?, l, u, constant: *constant };
    let bar = console::progress("solving", None);
    let show = |progress: &Progress| {
        console::show_iteration(&bar, progress);
        Ok(ControlFlow::Continue(()))
    };
    let control = Control { callback: Some(&show), ..args.limits.control(args.tol) };
    let options = Options { tol_rel: args.tol_rel, method: args.method, ..Options::default() };
    qp::solve_with(&problem, options, control).map_err(|error| {
        let fenchel::Error::Invalid { argument, reason } = &error else { return error.into() };
        let subject = match argument.as_str() {
            "P" if program.maximizes => "minus the quadratic part",
            "P" => "the quadratic part",
            "q" => "the linear part",
            "A" => "the constraints",
            "l" | "u" => "the bounds",
            _ => return error.into(),
        };
        let reason = with_name(program, reason).unwrap_or_else(|| reason.clone());
        Failure::from(Place::file(&args.file).error(format!("{subject}: {reason}")))
    })
}

/// A `reason` about a bound, with the file's name for its row in place of the number.
fn with_name(program: &QuadraticProgram, reason: &str) -> Option<String> {
    let (row, rest) = reason.strip_prefix("entry ")?.split_once(',')?;
    let name = program.constraints.iter().chain(&program.variables).nth(row.parse().ok()?)?;
    Some(format!("that of {},{rest}", printable(name)))
}

struct Report<'a> {
    program: &'a QuadraticProgram,
    solution: &'a Solution,
}

impl Report<'_> {
    /// In the file's own sense.
    fn objective(&self) -> Option<f64> {
        let Solution { objective, certificate, .. } = self.solution;
        certificate.is_none().then(|| if self.program.maximizes { -objective } else { *objective })
    }

    fn verdict(&self) -> String {
        match self.solution.status {
            Status::Unbounded => "unbounded: the objective improves without end".into(),
            _ => Solution { gap: None, ..self.solution.clone() }.message(),
        }
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (solution, QuadraticProgram { variables, constraints, .. }) =
            (self.solution, self.program);
        let named = |names: &[String], values: &[f64]| -> Map<String, Value> {
            names.iter().cloned().zip(values.iter().map(|&value| value.into())).collect()
        };
        let by_rows = |y: &[f64]| {
            let (rows, bounds) = y.split_at(constraints.len());
            json!({ "rows": named(constraints, rows), "bounds": named(variables, bounds) })
        };
        let certificate = solution.certificate.as_ref().map(|ray| match solution.status {
            Status::Infeasible => by_rows(ray),
            _ => json!({ "direction": named(variables, ray) }),
        });
        let report = json!({
            "status": solution.status,
            "objective": self.objective(),
            "gap": solution.gap,
            "residual": solution.residual,
            "infeasibility": solution.infeasibility,
            "iterations": solution.iterations,
            "method": solution.method,
            "variables": named(variables, &solution.x),
            "dual": by_rows(&solution.dual),
            "certificate": certificate,
        });
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let names = Column::Text(self.program.variables.iter().map(String::as_str).collect());
        let values = Column::Numbers(self.solution.x.clone());
        write_csv(&[("variable".into(), names), ("value".into(), values)], out)
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (solution, QuadraticProgram { name, variables, constraints, .. }) =
            (self.solution, self.program);
        let sizes =
            [counted(variables.len(), "variable"), counted(constraints.len(), "constraint")];
        let title = if name.is_empty() { String::new() } else { format!("{}: ", printable(name)) };
        writeln!(out, "{title}{}\n", sizes.join(", "))?;
        let iterations = counted(solution.iterations, "iteration");
        let status = format!("{} after {iterations}, by {}", solution.status, solution.method);
        let Some(objective) = self.objective() else {
            return console::write_facts(
                out,
                &[("status", status), ("proof", "see --json".into())],
            );
        };
        let sense = if self.program.maximizes { " (maximized)" } else { "" };
        let facts = [
            ("objective", rounded(objective, 9) + sense),
            ("gap", solution.gap.map_or("none".into(), |gap| format!("{gap:.1e}"))),
            ("residual", format!("{:.1e}", solution.residual)),
            ("violation", format!("{:.1e}", solution.infeasibility)),
            ("status", status),
        ];
        console::write_facts(out, &facts)?;
        writeln!(out)?;
        let names: Vec<_> = variables.iter().take(SHOWN).map(|name| printable(name)).collect();
        let width = names.iter().map(|name| name.chars().count()).fold(10, usize::max);
        for (name, &value) in names.iter().zip(&solution.x) {
            writeln!(out, "{name:<width$} {}", rounded(value, 6))?;
        }
        match variables.len() - names.len() {
            0 => Ok(()),
            rest => writeln!(out, "and {rest} more; --json or --output gives them all"),
        }
    }
}
