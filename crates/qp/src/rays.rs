//! Certificates that there is no optimum, sought in the change between two points.
//!
//! Each of a certificate's equations must hold against the sizes of its own terms. It is then exact
//! for matrices whose entries differ from the caller's by a tiny share of themselves, whatever the
//! units of the rows and the variables.

use crate::array;
use crate::judge::pressed;
use crate::program::{Point, Program};

/// The share of its terms that an equation may miss by.
const EXACT: f64 = 1e-9;
/// The share of its terms that the strict inequality must hold by.
const MARGIN: f64 = 1e-8;
/// A change is looked at closely if it is a ray to within this share of its size.
const PROMISING: f64 = 1e-6;
/// Entries below each of these shares of the largest are tried as zeros.
const NOISES: [f64; 4] = [1e-5, 1e-8, 1e-11, 1e-14];

/// Looks for a proof of infeasibility in the change of y.
pub fn infeasibility(program: &Program, now: &Point, before: &Point) -> Option<Vec<f64>> {
    is_within(distance(&now.aty, &before.aty), PROMISING * distance(&now.y, &before.y))
        .then(|| check_infeasibility(program, &difference(&now.y, &before.y)))?
}

/// Looks for a ray of descent in the change of x.
pub fn descent(program: &Program, now: &Point, before: &Point) -> Option<Vec<f64>> {
    let limit = PROMISING * distance(&now.x, &before.x);
    let blocked = || {
        array::largest([&now.ax, &before.ax, &program.l, &program.u], |[now, before, l, u]| {
            if pressed(now - before, l, u).is_finite() { (now - before).abs() } else { 0.0 }
        })
    };
    (is_within(distance(&now.px, &before.px), limit) && is_within(blocked(), limit))
        .then(|| check_descent(program, &difference(&now.x, &before.x)))?
}

/// A y near `guess` with Aᵀy = 0 and uᵀy₊ + lᵀy₋ < 0: a sum of rows that no x can satisfy.
pub fn check_infeasibility(program: &Program, guess: &[f64]) -> Option<Vec<f64>> {
    let Program { l, u, .. } = program;
    candidates(guess).find_map(|mut y| {
        array::update(
            &mut y,
            [l, u],
            |y, [l, u]| if pressed(y, l, u).is_finite() { y } else { 0.0 },
        );
        let mut support = Sum::default();
        let mut columns = vec![Sum::default(); program.variables()];
        for i in (0..y.len()).filter(|&i| y[i] != 0.0) {
            support.add(y[i] * pressed(y[i], l[i], u[i]));
            program.row(i).for_each(|(j, a)| columns[j].add(a * y[i]));
        }
        (support.is_negative() && columns.iter().all(Sum::is_zero)).then_some(y)
    })
}

/// A d near `guess` with Pd = 0 and qᵀd < 0 that no finite bound stands in the way of.
pub fn check_descent(program: &Program, guess: &[f64]) -> Option<Vec<f64>> {
    let Program { p, q, l, u, .. } = program;
    candidates(guess).find(|d| {
        let is_open = |i: usize| {
            let change = Sum::of(program.row(i), d);
            change.is_zero() || pressed(change.value, l[i], u[i]).is_infinite()
        };
        Sum::of(q.iter().copied().enumerate(), d).is_negative()
            && (0..d.len()).all(|j| Sum::of(p.entries(j), d).is_zero())
            && (0..l.len()).all(is_open)
    })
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

    fn is_zero(&self) -> bool {
        self.value.abs() <= EXACT * self.size
    }

    fn is_negative(&self) -> bool {
        self.value < -MARGIN * self.size
    }
}
