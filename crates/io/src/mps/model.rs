//! What a file has said so far, and the program that it amounts to.

use std::collections::HashMap;

use super::{Fault, QuadraticProgram};
use crate::error::quote;
use crate::sparse::Sparse;

/// A bound of this size or more stands for infinity.
const INFINITE: f64 = 1e19;
/// An entry of P below this share of the largest may be a rounded zero.
const NOISE: f64 = 1e-15;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Objective,
    /// An N row that is not the objective, and constrains nothing.
    Free,
    Equal,
    Below,
    Above,
}

/// `line` is the last to have given it a bound, here and in [`Column`].
pub struct Row<'t> {
    name: &'t [u8],
    pub kind: Kind,
    pub rhs: Option<f64>,
    pub range: Option<f64>,
    pub line: usize,
}

pub struct Column<'t> {
    name: &'t [u8],
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    pub line: usize,
    /// The first line to name it, if COLUMNS does not.
    unlisted_at: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    place: (u32, u32),
    value: f64,
    line: usize,
}

impl Entry {
    pub fn new(row: usize, column: usize, value: f64, line: usize) -> Self {
        Self { place: (row as u32, column as u32), value, line }
    }

    fn upper(&self) -> (u32, u32) {
        (self.place.0.min(self.place.1), self.place.0.max(self.place.1))
    }
}

#[derive(Default)]
pub struct Model<'t> {
    pub name: &'t [u8],
    pub maximizes: bool,
    pub rows: Vec<Row<'t>>,
    pub columns: Vec<Column<'t>>,
    row_indices: HashMap<&'t [u8], usize>,
    column_indices: HashMap<&'t [u8], usize>,
    pub linear: Vec<Entry>,
    pub quadratic: Vec<Entry>,
    pub has_both_triangles: bool,
}

impl<'t> Model<'t> {
    pub fn add_row(&mut self, name: &'t [u8], kind: Kind) -> Result<(), String> {
        if self.row_indices.insert(name, self.rows.len()).is_some() {
            return Err(format!("there is already a row {}", quote(name)));
        }
        self.rows.push(Row { name, kind, rhs: None, range: None, line: 0 });
        Ok(())
    }

    /// The index of a column that may be new.
    pub fn add_column(&mut self, name: &'t [u8]) -> usize {
        if self.columns.last().is_some_and(|last| last.name == name) {
            return self.columns.len() - 1;
        }
        *self.column_indices.entry(name).or_insert_with(|| {
            self.columns.push(Column {
                name,
                lower: None,
                upper: None,
                line: 0,
                unlisted_at: None,
            });
            self.columns.len() - 1
        })
    }

    pub fn row(&self, name: &[u8]) -> Result<usize, String> {
        let index = self.row_indices.get(name).copied();
        index.ok_or_else(|| format!("there is no row {} in ROWS", quote(name)))
    }

    /// The index of a column that a `line` after COLUMNS names.
    pub fn column(&mut self, name: &'t [u8], line: usize) -> usize {
        let (known, index) = (self.columns.len(), self.add_column(name));
        if index == known {
            self.columns[index].unlisted_at = Some(line);
        }
        index
    }

    /// HiGHS does not list a variable that is only in the quadratic part. Any other is a misspelling.
    fn unlisted_note(&self) -> Result<Option<String>, Fault> {
        let mut is_squared = vec![false; self.columns.len()];
        for Entry { place: (i, j), .. } in &self.quadratic {
            is_squared[*i as usize] |= i == j;
        }
        let mut note = None;
        for (column, is_squared) in self.columns.iter().zip(is_squared) {
            let Some(line) = column.unlisted_at else { continue };
            let reason = format!("there is no column {} in COLUMNS", quote(column.name));
            if !is_squared {
                return Err(Fault { line, reason });
            }
            note.get_or_insert_with(|| {
                format!("line {line}: {reason}, so it is taken as a new variable")
            });
        }
        Ok(note)
    }

    pub fn knows(&self, name: &[u8]) -> bool {
        self.row_indices.contains_key(name) || self.column_indices.contains_key(name)
    }

    pub fn is_objective(&self, name: &[u8]) -> Result<bool, String> {
        Ok(self.rows[self.row(name)?].kind == Kind::Objective)
    }

    pub(super) fn finish(mut self, last_line: usize) -> Result<QuadraticProgram, Fault> {
        let n = self.columns.len();
        if n == 0 {
            return Err(Fault { line: last_line, reason: "the problem has no columns".into() });
        }
        let unlisted = self.unlisted_note()?;
        let sign = if self.maximizes { -1.0 } else { 1.0 };
        let mut program = QuadraticProgram {
            name: text(self.name),
            variables: self.columns.iter().map(|column| text(column.name)).collect(),
            constraints: Vec::new(),
            maximizes: self.maximizes,
            p: self.hessian(sign)?,
            q: vec![0.0; n],
            constant: 0.0,
            a: Sparse { columns: n, ..Sparse::default() },
            l: Vec::new(),
            u: Vec::new(),
            notes: Vec::new(),
        };
        self.linear.sort_by_key(|entry| entry.place);
        if let Some(pair) = self.linear.windows(2).find(|pair| pair[0].place == pair[1].place) {
            let (i, j) = pair[0].place;
            return Err(repeated(self.rows[i as usize].name, self.columns[j as usize].name, pair));
        }
        let mut entries = self.linear.iter().peekable();
        for (row, index) in self.rows.iter().zip(0..) {
            let own = std::iter::from_fn(|| entries.next_if(|entry| entry.place.0 == index));
            let own = own.map(|entry| (entry.place.1, entry.value));
            match row.kind {
                Kind::Free => own.for_each(drop),
                Kind::Objective => {
                    own.for_each(|(j, cost)| program.q[j as usize] = sign * cost);
                    program.constant = -sign * row.rhs.unwrap_or(0.0);
                }
                _ => {
                    program.constraints.push(text(row.name));
                    constrain(&mut program, own, row.bounds(), row.name, row.line)?;
                }
            }
        }
        for (column, j) in self.columns.iter().zip(0..) {
            let upper = column.upper.unwrap_or(f64::INFINITY);
            let lower = column.lower.unwrap_or(if upper < 0.0 { f64::NEG_INFINITY } else { 0.0 });
            if column.lower.is_none() && upper < 0.0 && program.notes.is_empty() {
                let rule = "a variable with only a negative upper bound has no lower bound";
                program.notes.push(format!("line {}: {rule}", column.line));
            }
            constrain(&mut program, [(j, 1.0)], (lower, upper), column.name, column.line)?;
        }
        program.notes.extend(unlisted);
        Ok(program)
    }

    fn hessian(&mut self, sign: f64) -> Result<Sparse, Fault> {
        self.check_diagonal(sign)?;
        self.quadratic.sort_by_key(Entry::upper);
        let mut runs = self.quadratic.chunk_by(|a, b| a.upper() == b.upper()).peekable();
        let mut p = Sparse { columns: self.columns.len(), ..Sparse::default() };
        for i in 0..self.columns.len() as u32 {
            while let Some(run) = runs.next_if(|run| run[0].upper().0 == i) {
                p.indices.push(run[0].upper().1 as i32);
                p.values.push(sign * self.entry_of_p(run)?);
            }
            p.offsets.push(p.values.len());
        }
        Ok(p)
    }

    /// The one failure of convexity that a single line is to blame for.
    fn check_diagonal(&self, sign: f64) -> Result<(), Fault> {
        let noise =
            NOISE * self.quadratic.iter().map(|entry| entry.value.abs()).fold(0.0, f64::max);
        let is_concave =
            |entry: &&Entry| entry.place.0 == entry.place.1 && sign * entry.value < -noise;
        self.quadratic.iter().find(is_concave).map_or(Ok(()), |entry| {
            let name = quote(self.columns[entry.place.0 as usize].name);
            let wrong = if self.maximizes { "positive in a maximization" } else { "negative" };
            let reason =
                format!("the weight of {name} squared is {wrong}, so the problem is not convex");
            Err(Fault { line: entry.line, reason })
        })
    }

    /// The value that a `run` of entries at one place and its mirror image agree on.
    fn entry_of_p(&self, run: &[Entry]) -> Result<f64, Fault> {
        let (i, j) = run[0].place;
        let [first, second] = [i, j].map(|k| self.columns[k as usize].name);
        let needs_mirror = self.has_both_triangles && i != j;
        let reason = match *run {
            [entry] if !needs_mirror || entry.value == 0.0 => return Ok(entry.value),
            [_] => "has no mirror image; QMATRIX lists both triangles, and QUADOBJ one",
            [a, b] if a.place != b.place && needs_mirror => return Ok(0.5 * (a.value + b.value)),
            [a, b] if a.place != b.place => "has a mirror image; only QMATRIX lists both triangles",
            _ => return Err(repeated(first, second, run)),
        };
        let reason = format!("the entry for {} and {} {reason}", quote(first), quote(second));
        Err(Fault { line: run[run.len() - 1].line, reason })
    }
}

impl Row<'_> {
    fn bounds(&self) -> (f64, f64) {
        let rhs = self.rhs.unwrap_or(0.0);
        match (self.kind, self.range) {
            (Kind::Below, None) => (f64::NEG_INFINITY, rhs),
            (Kind::Above, None) => (rhs, f64::INFINITY),
            (_, None) => (rhs, rhs),
            (Kind::Below, Some(range)) => (rhs - range.abs(), rhs),
            (Kind::Above, Some(range)) => (rhs, rhs + range.abs()),
            (_, Some(range)) => (rhs + range.min(0.0), rhs + range.max(0.0)),
        }
    }
}

fn constrain(
    program: &mut QuadraticProgram,
    entries: impl IntoIterator<Item = (u32, f64)>,
    (lower, upper): (f64, f64),
    name: &[u8],
    line: usize,
) -> Result<(), Fault> {
    if !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY) {
        let reason = format!("no value of {} lies between {lower} and {upper}", quote(name));
        return Err(Fault { line, reason });
    }
    if lower >= INFINITE || upper <= -INFINITE {
        let (side, bound) = if lower >= INFINITE { ("lower", lower) } else { ("upper", upper) };
        let reason = format!(
            "no value of {} meets its {side} bound of {bound:e}, which counts as infinite",
            quote(name)
        );
        return Err(Fault { line, reason });
    }
    let QuadraticProgram { a, l, u, .. } = program;
    for (column, value) in entries {
        a.indices.push(column as i32);
        a.values.push(value);
    }
    a.offsets.push(a.values.len());
    l.push(lower);
    u.push(upper);
    Ok(())
}

fn repeated(first: &[u8], second: &[u8], entries: &[Entry]) -> Fault {
    let (first, second, earlier) = (quote(first), quote(second), entries[0].line);
    let reason = format!("the entry for {first} and {second} was already given on line {earlier}");
    Fault { line: entries[entries.len() - 1].line, reason }
}

fn text(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
