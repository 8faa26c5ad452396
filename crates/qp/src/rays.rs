//! Certificates that there is no optimum, sought in the change between two points.
//!
//! Each of a certificate's equations must hold against the sizes of its own terms. It is then exact
//! for matrices whose entries differ from the caller's by a tiny share of themselves, whatever the
//! units of the rows and the variables.

use fenchel_kernels::Stop;

use crate::array;
use crate::judge::pressed;
use crate::kkt::Kkt;
use crate::polish::polish;
use crate::program::{Point, Program};
use crate::sparse::Sparse;

/// The share of its terms that an equation may miss by. Any more would take a matrix that is merely
/// ill conditioned for singular.
const EXACT: f64 = 2e-14;
/// A candidate that misses by no more than this share is polished.
const NEAR: f64 = 1e-9;
/// The share of its terms that the strict inequality must hold by.
const MARGIN: f64 = 2e-11;
/// A change is looked at closely if it is a ray to within this share of its size.
const PROMISING: f64 = 1e-6;
/// The same, for a direction to be worth an inquiry.
const SUSPECT: f64 = 1e-3;
/// The solves that may be spent on ruling a ray out.
const CORRECTIONS: usize = 4;
/// Entries below each of these shares of the largest are tried as zeros.
const NOISES: [f64; 4] = [1e-5, 1e-8, 1e-11, 1e-14];

/// Looks for a proof of infeasibility in the change of y.
pub fn infeasibility(
    program: &Program,
    now: &Point,
    before: &Point,
    stop: Stop,
) -> Option<Vec<f64>> {
    is_within(distance(&now.aty, &before.aty), PROMISING * distance(&now.y, &before.y))
        .then(|| check_infeasibility(program, &difference(&now.y, &before.y), stop))?
}

/// Looks for a ray of descent in the change of x.
pub fn descent(program: &Program, now: &Point, before: &Point, stop: Stop) -> Option<Vec<f64>> {
    is_flat_and_open(program, now, before, PROMISING)
        .then(|| check_descent(program, &difference(&now.x, &before.x), stop))?
}

/// Whether the dual residual of a `point` may hide the slope of a ray, too gentle for the tolerance.
///
/// The last factor magnifies the part of it that no curvature or bound resists. If that factor
/// `is_local`, weighing the rows as the point presses them, it must also remove the residual with
/// multipliers of the right signs, which rules a ray out. Each entry must also be small against its
/// own terms, since equilibration does not fix the units of variables without curvature.
pub fn may_descend(
    program: &Program,
    point: &Point,
    kkt: Option<&mut Kkt>,
    is_local: bool,
) -> bool {
    let (Program { q, l, u, .. }, origin) = (program, Point::origin(program));
    let is_suspect =
        |d: &Point| is_flat_and_open(program, d, &origin, SUSPECT) && falls(program, &d.x);
    // Far along a ray, rounding swamps the residual.
    if is_suspect(point) {
        return true;
    }
    let mut kkt = kkt.filter(|kkt| kkt.is_factored());
    let (mut step, mut y, mut residual) = (origin.clone(), point.y.clone(), q.clone());
    array::update(&mut residual, [&point.px, &point.aty], |q, [px, aty]| px + q + aty);
    let Some(cheapest) = q.iter().filter(|&&q| q != 0.0).map(|q| q.abs()).reduce(array::smaller)
    else {
        return false;
    };
    let (most, share) = match is_local {
        true => (MARGIN * array::max_norm(q), PROMISING),
        false => (f64::INFINITY, SUSPECT),
    };
    array::assign(&mut step.x, [&residual], |[residual]| -residual);
    for _ in 0..CORRECTIONS {
        step.y.fill(0.0);
        if let Some(kkt) = &mut kkt {
            kkt.solve(program, &mut step.x, &mut step.y, None);
        }
        array::update(&mut step.y, [&y, l, u], |dy, [y, l, u]| {
            if pressed(y + dy, l, u).is_finite() { dy } else { -y }
        });
        step.multiply(program);
        if is_suspect(&step) {
            return true;
        }
        array::update(&mut y, [&step.y], |y, [dy]| y + dy);
        array::update(&mut residual, [&step.px, &step.aty], |r, [px, aty]| r + px + aty);
        if array::max_norm(&residual) <= most.min(share * cheapest) {
            return false;
        }
        // The next step leaves out the entries that are settled, which could drown a faint ray.
        let terms = program.column_terms(&point.x, &y);
        array::assign(&mut step.x, [&residual, q, &terms], move |[residual, q, terms]| {
            let allowed = array::smaller(most, share * array::larger(cheapest, q.abs() + terms));
            if residual.abs() <= allowed { 0.0 } else { -residual }
        });
        if array::max_norm(&step.x) == 0.0 {
            return false;
        }
    }
    is_local
}

fn is_flat_and_open(program: &Program, now: &Point, before: &Point, share: f64) -> bool {
    let limit = share * distance(&now.x, &before.x);
    let blocked = || {
        array::largest([&now.ax, &before.ax, &program.l, &program.u], |[now, before, l, u]| {
            if pressed(now - before, l, u).is_finite() { (now - before).abs() } else { 0.0 }
        })
    };
    is_within(distance(&now.px, &before.px), limit) && is_within(blocked(), limit)
}

fn falls(program: &Program, d: &[f64]) -> bool {
    Sum::of(program.q.iter().copied().enumerate(), d).is_negative()
}

/// A y near `guess` with Aᵀy = 0 and uᵀy₊ + lᵀy₋ < 0: a sum of rows that no x can satisfy.
pub fn check_infeasibility(program: &Program, guess: &[f64], stop: Stop) -> Option<Vec<f64>> {
    let Program { l, u, .. } = program;
    let holds = |y: &[f64], share: f64| {
        let mut support = Sum::default();
        let mut columns = vec![Sum::default(); program.variables()];
        for i in (0..y.len()).filter(|&i| y[i] != 0.0) {
            support.add(y[i] * pressed(y[i], l[i], u[i]));
            program.row(i).for_each(|(j, a)| columns[j].add(a * y[i]));
        }
        support.is_negative() && columns.iter().all(|sum| sum.is_zero(share))
    };
    let equations = |y: &[f64]| {
        let mut columns = vec![Vec::new(); program.variables()];
        for i in (0..y.len()).filter(|&i| y[i] != 0.0) {
            program.row(i).for_each(|(j, a)| columns[j].push((i, a)));
        }
        Sparse::from_rows(columns.into_iter())
    };
    candidates(guess).find_map(|mut y| {
        array::update(
            &mut y,
            [l, u],
            |y, [l, u]| if pressed(y, l, u).is_finite() { y } else { 0.0 },
        );
        certify(y, holds, equations, stop)
    })
}

/// A d near `guess` with Pd = 0 and qᵀd < 0 that no finite bound stands in the way of.
pub fn check_descent(program: &Program, guess: &[f64], stop: Stop) -> Option<Vec<f64>> {
    let Program { p, l, u, .. } = program;
    let holds = |d: &[f64], share: f64| {
        let is_open = |i: usize| {
            let change = Sum::of(program.row(i), d);
            change.is_zero(share) || pressed(change.value, l[i], u[i]).is_infinite()
        };
        falls(program, d)
            && (0..d.len()).all(|j| Sum::of(p.entries(j), d).is_zero(share))
            && (0..l.len()).all(is_open)
    };
    let equations = |d: &[f64]| {
        let mut equations = p.clone();
        (0..l.len())
            .filter(|&i| l[i].is_finite() || u[i].is_finite())
            .filter(|&i| Sum::of(program.row(i), d).is_zero(NEAR))
            .for_each(|i| equations.push_row(program.row(i)));
        equations
    };
    candidates(guess).find_map(|d| certify(d, holds, equations, stop))
}

/// The `ray`, if it `holds` exactly as it is, or once it is polished on its `equations`.
fn certify(
    mut ray: Vec<f64>,
    holds: impl Fn(&[f64], f64) -> bool,
    equations: impl Fn(&[f64]) -> Sparse,
    stop: Stop,
) -> Option<Vec<f64>> {
    if !holds(&ray, NEAR) {
        return None;
    }
    if !holds(&ray, EXACT) {
        polish(equations(&ray), &mut ray, stop);
    }
    holds(&ray, EXACT).then_some(ray)
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    array::largest([a, b], |[a, b]| (a - b).abs())
}

fn is_within(error: f64, limit: f64) -> bool {
    error <= limit && limit.is_normal()
}

fn candidates(guess: &[f64]) -> impl Iterator<Item = Vec<f64>> {
    let size = array::max_norm(guess);
    NOISES.into_iter().map(move |noise| {
        let entries = guess.iter().map(|entry| entry / size);
        entries.map(|entry| if entry.abs() > noise { entry } else { 0.0 }).collect()
    })
}

/// A sum, and the sum of its terms' sizes.
#[derive(Clone, Copy, Default)]
struct Sum {
    value: f64,
    size: f64,
}

impl Sum {
    fn of(entries: impl Iterator<Item = (usize, f64)>, x: &[f64]) -> Self {
        let mut sum = Self::default();
        entries.for_each(|(j, entry)| sum.add(entry * x[j]));
        sum
    }

    fn add(&mut self, term: f64) {
        (self.value, self.size) = (self.value + term, self.size + term.abs());
    }

    fn is_zero(&self, share: f64) -> bool {
        self.value.abs() <= share * self.size
    }

    fn is_negative(&self) -> bool {
        self.value < -MARGIN * self.size
    }
}
