//! What the lines of each section mean.

use super::fields::{self, Form, bound, finite};
use super::model::{Entry, Kind, Model};
use super::{Fault, QuadraticProgram};
use crate::error::quote;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Name,
    Sense,
    ObjectiveName,
    Rows,
    Columns,
    Rhs,
    Ranges,
    Bounds,
    /// One triangle of P.
    Triangle,
    /// Both triangles.
    Square,
    End,
    Unsupported,
}

const SECTIONS: [(&str, Section); 17] = [
    ("NAME", Section::Name),
    ("OBJSENSE", Section::Sense),
    ("OBJSENS", Section::Sense),
    ("OBJNAME", Section::ObjectiveName),
    ("ROWS", Section::Rows),
    ("COLUMNS", Section::Columns),
    ("RHS", Section::Rhs),
    ("RANGES", Section::Ranges),
    ("BOUNDS", Section::Bounds),
    ("QUADOBJ", Section::Triangle),
    ("QSECTION", Section::Triangle),
    ("QMATRIX", Section::Square),
    ("ENDATA", Section::End),
    ("QCMATRIX", Section::Unsupported),
    ("CSECTION", Section::Unsupported),
    ("SOS", Section::Unsupported),
    ("INDICATORS", Section::Unsupported),
];
const ONLY_QPS: &str = "only continuous variables and linear constraints are supported";

type Outcome = Result<(), String>;

#[derive(Default)]
struct Reader<'t> {
    model: Model<'t>,
    section: Option<Section>,
    line: usize,
    objective_name: Option<&'t [u8]>,
    /// The name of the vector in RHS, RANGES or BOUNDS.
    vector: Option<&'t [u8]>,
    is_integer: bool,
}

pub fn read(text: &[u8], form: Form) -> Result<QuadraticProgram, Fault> {
    let (mut reader, mut fields) = (Reader { line: 1, ..Reader::default() }, Vec::new());
    for (line, number) in fields::lines(text) {
        reader.line = number;
        reader.take(line, form, &mut fields).map_err(|reason| Fault { line: number, reason })?;
    }
    let reason = match reader.section {
        Some(Section::End) => return reader.model.finish(reader.line),
        Some(_) => "the file ends without ENDATA, so it may be cut short",
        None => "the file holds no problem",
    };
    Err(Fault { line: reader.line, reason: reason.into() })
}

impl<'t> Reader<'t> {
    fn take(&mut self, line: &'t [u8], form: Form, fields: &mut Vec<&'t [u8]>) -> Outcome {
        // PuLP writes the objective's sense as a comment.
        self.model.maximizes |= line == b"*SENSE:Maximize";
        if line.is_empty() || line[0] == b'*' {
            return Ok(());
        }
        fields.clear();
        fields.extend(fields::words(line).take(8));
        let known =
            SECTIONS.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(fields[0]));
        let is_flush = !line[0].is_ascii_whitespace();
        // Data may start in the first column too, and a name may spell a section's.
        let is_header = match fields.len() {
            1 => true,
            _ if matches!(
                self.section,
                None | Some(Section::Name | Section::Sense | Section::ObjectiveName)
            ) =>
            {
                true
            }
            count => count == 2 && is_flush,
        };
        match known {
            Some(&(name, section)) if is_header => {
                self.begin(name, section, line.trim_ascii()[name.len()..].trim_ascii())
            }
            _ if line.trim_ascii().starts_with(b"* ") => Ok(()),
            _ => self.data(line, form, fields),
        }
    }

    fn begin(&mut self, name: &str, section: Section, rest: &'t [u8]) -> Outcome {
        (self.section, self.vector) = (Some(section), None);
        match section {
            Section::Unsupported => Err(format!("the file has a {name} section, but {ONLY_QPS}")),
            _ if rest.is_empty() => Ok(()),
            Section::Name | Section::Sense | Section::ObjectiveName => self.setting(section, rest),
            Section::Triangle | Section::Square if !self.model.is_objective(rest)? => {
                Err(format!("row {} is quadratic, but {ONLY_QPS}", quote(rest)))
            }
            _ => Ok(()),
        }
    }

    fn setting(&mut self, section: Section, value: &'t [u8]) -> Outcome {
        match (section, &value.to_ascii_uppercase()[..]) {
            (Section::Name, _) if self.model.name.is_empty() => self.model.name = value,
            (Section::ObjectiveName, _) => self.objective_name = Some(value),
            (Section::Sense, b"MAX" | b"MAXIMIZE") => self.model.maximizes = true,
            (Section::Sense, b"MIN" | b"MINIMIZE") => self.model.maximizes = false,
            (Section::Sense, _) => {
                return Err(format!("expected MAX or MIN, not {}", quote(value)));
            }
            _ => return Err(format!("expected a section such as ROWS, not {}", quote(value))),
        }
        Ok(())
    }

    fn data(&mut self, line: &'t [u8], form: Form, fields: &mut Vec<&'t [u8]>) -> Outcome {
        let text = line.trim_ascii();
        let section = match self.section {
            None => return Err(expected("NAME or ROWS", text) + "; " + super::ONLY_MPS),
            Some(Section::End) => return Err(format!("{} follows ENDATA", quote(text))),
            Some(Section::Name) if fields.len() > 1 => {
                return Err(expected("a section such as ROWS", text));
            }
            Some(section @ (Section::Name | Section::Sense | Section::ObjectiveName)) => {
                return self.setting(section, text);
            }
            Some(_) if text.len() == line.len() && fields.len() == 1 => {
                return Err(format!("{} is not a known section", quote(text)));
            }
            Some(section) => section,
        };
        let is_marker = |field: &&[u8]| field.eq_ignore_ascii_case(b"'MARKER'");
        if section == Section::Columns && fields.iter().any(is_marker) {
            self.is_integer = !fields.iter().any(|field| field.eq_ignore_ascii_case(b"'INTEND'"));
            return Ok(());
        }
        if form == Form::Fixed {
            fields.clear();
            fields.extend(fields::fixed(line)?);
        }
        // A dollar in place of a later name starts a comment.
        let is_comment = |field: &&[u8]| field[0] == b'$' && !self.model.knows(field);
        fields.truncate(fields.iter().skip(2).position(is_comment).map_or(usize::MAX, |k| k + 2));
        match (section, &fields[..]) {
            (Section::Rows, &[kind, name]) => self.row(kind, name),
            (Section::Rows, _) => Err(expected("a type and a row's name", text)),
            (Section::Columns, [name, pairs @ ..]) if matches!(pairs.len(), 2 | 4) => {
                self.column(name, pairs)
            }
            (Section::Columns, _) => {
                Err(expected("a column, and one or two rows with values", text))
            }
            (Section::Rhs | Section::Ranges, fields) if (2..=5).contains(&fields.len()) => {
                self.sides(section, fields)
            }
            (Section::Rhs | Section::Ranges, _) => {
                Err(expected("one or two rows with values", text))
            }
            (Section::Bounds, [kind, rest @ ..]) => self.bound(kind, rest, text),
            (Section::Triangle | Section::Square, &[first, second, value]) => {
                let [row, column] = [first, second].map(|name| self.model.column(name, self.line));
                self.model.has_both_triangles = section == Section::Square;
                self.model.quadratic.push(Entry::new(row, column, finite(value)?, self.line));
                Ok(())
            }
            _ => Err(expected("two columns and a value", text)),
        }
    }

    fn row(&mut self, kind: &[u8], name: &'t [u8]) -> Outcome {
        let kind = match &kind.to_ascii_uppercase()[..] {
            b"E" => Kind::Equal,
            b"L" => Kind::Below,
            b"G" => Kind::Above,
            b"N" if self.objective_name.is_none_or(|objective| objective == name) => {
                Kind::Objective
            }
            b"N" => Kind::Free,
            _ => return Err(format!("a row's type is N, E, L or G, not {}", quote(kind))),
        };
        if kind == Kind::Objective {
            self.objective_name = Some(name);
        }
        self.model.add_row(name, kind)
    }

    fn column(&mut self, name: &'t [u8], pairs: &[&[u8]]) -> Outcome {
        if self.is_integer {
            return Err(format!("{} is an integer variable, but {ONLY_QPS}", quote(name)));
        }
        if let Some(objective) = self.objective_name.filter(|_| self.model.linear.is_empty()) {
            self.model.row(objective)?;
        }
        let column = self.model.add_column(name);
        for pair in pairs.chunks(2) {
            let entry = Entry::new(self.model.row(pair[0])?, column, finite(pair[1])?, self.line);
            self.model.linear.push(entry);
        }
        Ok(())
    }

    /// A file may offer several vectors, and does not say which is meant.
    fn check_vector(&mut self, name: Option<&&'t [u8]>) -> Outcome {
        match name.map(|name| (*name, *self.vector.get_or_insert(name))) {
            Some((name, first)) if name != first => {
                Err(format!("{} is a second vector beside {}; keep one", quote(name), quote(first)))
            }
            _ => Ok(()),
        }
    }

    fn sides(&mut self, section: Section, fields: &[&'t [u8]]) -> Outcome {
        let (vector, pairs) = fields.split_at(fields.len() % 2);
        for pair in pairs.chunks(2) {
            let index = self.model.row(pair[0])?;
            let row = &mut self.model.rows[index];
            let value = if row.kind == Kind::Objective { finite(pair[1]) } else { bound(pair[1]) }?;
            let slot = if section == Section::Rhs { &mut row.rhs } else { &mut row.range };
            if slot.replace(value).is_some() {
                return Err(format!("row {} already has a value in this section", quote(pair[0])));
            }
            row.line = self.line;
        }
        self.check_vector(vector.first())
    }

    fn bound(&mut self, kind: &[u8], fields: &[&'t [u8]], text: &[u8]) -> Outcome {
        let kind = &kind.to_ascii_uppercase()[..];
        let (names, value) = match (kind, fields) {
            (b"BV" | b"LI" | b"UI" | b"SC" | b"SI", _) => {
                let what = "makes a variable integer or semi-continuous";
                return Err(format!("the bound {} {what}, but {ONLY_QPS}", quote(kind)));
            }
            (b"LO" | b"UP" | b"FX", [names @ .., value]) => (names, bound(value)?),
            (b"FR" | b"MI" | b"PL" | b"LO" | b"UP" | b"FX", _) => {
                (&fields[..fields.len().min(2)], 0.0)
            }
            _ => return Err(format!("a bound is LO, UP, FX, FR, MI or PL, not {}", quote(kind))),
        };
        let (&[_, name] | &[name]) = names else {
            return Err(expected("a bound's type, a vector's name, a column and a value", text));
        };
        let index = self.model.column(name, self.line);
        let column = &mut self.model.columns[index];
        column.line = self.line;
        match kind {
            b"LO" => column.lower = Some(value),
            b"UP" => column.upper = Some(value),
            b"FX" => (column.lower, column.upper) = (Some(value), Some(value)),
            b"MI" => column.lower = Some(f64::NEG_INFINITY),
            b"PL" => column.upper = None,
            _ => (column.lower, column.upper) = (Some(f64::NEG_INFINITY), None),
        }
        self.check_vector(names.first().filter(|_| names.len() == 2))
    }
}

fn expected(what: &str, text: &[u8]) -> String {
    format!("expected {what}, not {}", quote(text))
}
