//! The problem as the methods see it: equilibrated, with the rows that bound one variable last.

use fenchel_kernels::threads;

use crate::array::{self, larger};
use crate::equilibrate::{equilibrate, power_of_two, typical};
use crate::input::INFINITE_BOUND;
use crate::sparse::Sparse;

/// Smaller bounds are mostly rounded zeros, and larger ones mostly stand for infinity.
const ORDINARY: std::ops::Range<f64> = 1e-11..1e9;

/// Data of a size that is this much above one keep a tolerance in proportion.
pub const HUGE: f64 = 1e6;
/// The least share of the objective's typical size that its unit may be.
const FINEST: f64 = 1e-16;

/// A row with one entry, or with none and a zero here.
#[derive(Clone, Copy)]
pub struct Single {
    pub column: usize,
    pub value: f64,
}

/// Minimize ½xᵀPx + qᵀx + constant with l ≤ Ax ≤ u.
pub struct Program {
    /// Both triangles.
    pub p: Sparse,
    /// The first rows of A, and the rest.
    pub general: Sparse,
    pub singles: Vec<Single>,
    pub q: Vec<f64>,
    pub l: Vec<f64>,
    pub u: Vec<f64>,
    pub constant: f64,
    /// The caller's x is this x times `column_scales`. Row i is the caller's row `origins[i]`
    /// times `row_scales[i]`.
    pub column_scales: Vec<f64>,
    pub row_scales: Vec<f64>,
    pub origins: Vec<usize>,
    pub units: Units,
    /// The largest entry of P, and the mean of its diagonal.
    curvatures: (f64, f64),
}

/// The sizes that the data suggest.
#[derive(Clone, Copy, Default)]
pub struct Units {
    /// Sizes of x and of the objective's gradient that do not count as zero.
    pub primal: f64,
    pub dual: f64,
    /// The same for the objective.
    pub objective: f64,
    /// The largest x that the data would explain.
    pub reach: f64,
    /// A typical bound.
    pub length: f64,
    /// A typical multiplier over a typical x: the unit of every penalty.
    pub stiffness: f64,
}

impl Program {
    /// It has no vectors until [`Self::set_vectors`].
    pub fn new(mut p: Sparse, mut general: Sparse, constant: f64) -> Self {
        let (mut origins, short): (Vec<usize>, Vec<usize>) =
            (0..general.rows()).partition(|&i| general.row(i).0.len() > 1);
        let entries = short.iter().map(|&i| general.entries(i).next().unwrap_or((0, 0.0)));
        let mut singles: Vec<_> = entries.map(|(column, value)| Single { column, value }).collect();
        origins.extend(short);
        general.retain_rows(|entries| entries > 1);

        let (column_scales, mut row_scales) = equilibrate(&p, &general);
        p.scale(&column_scales, &column_scales);
        general.scale(&row_scales, &column_scales);
        for Single { column, value } in &mut singles {
            *value *= column_scales[*column];
            let scale = if *value == 0.0 { 1.0 } else { power_of_two(value.abs().recip()) };
            *value *= scale;
            row_scales.push(scale);
        }
        let trace: f64 = (0..p.rows()).map(|j| p.split_row(j).1).sum();
        let curvatures = (array::max_norm(&p.values), trace / p.rows() as f64);
        let ([q, l, u], units) = Default::default();
        Self {
            p,
            general,
            singles,
            q,
            l,
            u,
            constant,
            column_scales,
            row_scales,
            origins,
            units,
            curvatures,
        }
    }

    /// Takes the caller's vectors.
    pub fn set_vectors(&mut self, [q, l, u]: &[Vec<f64>; 3]) {
        self.q.clear();
        self.q.extend(q.iter().zip(&self.column_scales).map(|(q, scale)| q * scale));
        for (own, given) in [(&mut self.l, l), (&mut self.u, u)] {
            own.clear();
            own.extend(self.origins.iter().zip(&self.row_scales).map(|(&i, scale)| {
                given[i] * if given[i].abs() < INFINITE_BOUND { *scale } else { f64::INFINITY }
            }));
        }
        self.measure_units();
    }

    fn measure_units(&mut self) {
        let (mut forced, mut nearest) = (0.0, f64::INFINITY);
        for (&l, &u) in self.l.iter().zip(&self.u) {
            forced = larger(forced, larger(l, -u));
            for bound in [l.abs(), u.abs()] {
                nearest = if bound > 0.0 && bound < nearest { bound } else { nearest };
            }
        }
        let (cost, (largest, mean)) = (array::max_norm(&self.q), self.curvatures);
        let first = |sizes: &[f64]| sizes.iter().copied().find(|s| s.is_normal()).unwrap_or(1.0);
        let pulled = if cost > 0.0 { cost / largest } else { f64::INFINITY };
        let primal = first(&[forced, nearest.min(pulled)]);

        let bounds = || self.l.iter().chain(&self.u).copied();
        let scales = self.row_scales.iter().cycle();
        let ordinary =
            bounds().zip(scales).filter(|&(b, scale)| ORDINARY.contains(&(b / scale).abs()));
        let length =
            typical(ordinary.map(|(b, _)| b)).or_else(|| typical(bounds())).unwrap_or(primal);
        let slope = typical(self.q.iter().copied()).unwrap_or(0.0);
        // One huge cost or bound, as in a penalty, must not loosen the tests of the others.
        let primal = primal.min(length);
        let dual = first(&[slope.max(mean * primal)]);
        let mut stiffness = first(&[mean.max(slope / length), dual / length]);
        // A small change is not worth a new factorization.
        if (0.125..8.0).contains(&(stiffness / self.units.stiffness)) {
            stiffness = self.units.stiffness;
        }
        let reach = forced.max(length).max(if mean > 0.0 { slope / mean } else { 0.0 });
        // What the cheapest variable costs over the shortest distance must still count.
        let cheapest =
            self.q.iter().filter(|&&q| q != 0.0).fold(dual, |least, q| least.min(q.abs()));
        let finest = HUGE * (cheapest / dual) * (nearest / primal).min(1.0);
        let objective = primal * dual * finest.clamp(FINEST, 1.0);
        self.units = Units { primal, dual, objective, reach, length, stiffness };
    }

    /// The caller's P.
    pub fn given_p(&self) -> Sparse {
        let mut p = self.p.clone();
        let inverses: Vec<_> = self.column_scales.iter().map(|scale| scale.recip()).collect();
        p.scale(&inverses, &inverses);
        p
    }

    /// The caller's A.
    pub fn given_a(&self) -> Sparse {
        let mut order = vec![0; self.rows()];
        self.origins.iter().enumerate().for_each(|(i, &origin)| order[origin] = i);
        Sparse::from_rows(order.into_iter().map(|i| {
            self.row(i).map(move |(j, a)| (j, a / self.row_scales[i] / self.column_scales[j]))
        }))
    }

    /// The caller's x.
    pub fn variables_of(&self, x: &[f64]) -> Vec<f64> {
        x.iter().zip(&self.column_scales).map(|(x, scale)| x * scale).collect()
    }

    /// The caller's multipliers.
    pub fn multipliers(&self, y: &[f64]) -> Vec<f64> {
        let mut original = vec![0.0; y.len()];
        for ((&i, scale), y) in self.origins.iter().zip(&self.row_scales).zip(y) {
            original[i] = y * scale;
        }
        original
    }

    pub fn variables(&self) -> usize {
        self.column_scales.len()
    }

    pub fn rows(&self) -> usize {
        self.origins.len()
    }

    /// The work of the three products that judge a point.
    pub fn entries(&self) -> usize {
        self.p.values.len() + 2 * self.general.values.len() + self.variables() + self.rows()
    }

    /// The entries of row `i` of A.
    pub fn row(&self, i: usize) -> impl Iterator<Item = (usize, f64)> {
        let single = i.checked_sub(self.general.rows()).map(|k| self.singles[k]);
        let general = single.is_none().then(|| self.general.entries(i));
        general.into_iter().flatten().chain(single.map(|single| (single.column, single.value)))
    }

    /// For each row, the sum of the sizes of the terms of Ax.
    pub fn row_terms(&self, x: &[f64]) -> Vec<f64> {
        (0..self.rows()).map(|i| self.row(i).map(|(j, a)| (a * x[j]).abs()).sum()).collect()
    }

    /// For each variable, the same for Px + Aᵀy.
    pub fn column_terms(&self, x: &[f64], y: &[f64]) -> Vec<f64> {
        let curvature = |j| self.p.entries(j).map(|(k, p)| (p * x[k]).abs()).sum();
        let mut terms: Vec<f64> = (0..self.variables()).map(curvature).collect();
        for (i, y) in y.iter().enumerate() {
            self.row(i).for_each(|(j, a)| terms[j] += (a * y).abs());
        }
        terms
    }

    /// out ← Ax
    pub fn multiply(&self, x: &[f64], out: &mut [f64]) {
        let (general, singles) = out.split_at_mut(self.general.rows());
        self.general.multiply(x, general);
        singles.iter_mut().zip(&self.singles).for_each(|(out, a)| *out = a.value * x[a.column]);
    }

    /// out ← Aᵀy
    pub fn multiply_transposed(&self, y: &[f64], out: &mut [f64]) {
        let (general, singles) = y.split_at(self.general.rows());
        out.fill(0.0);
        self.general.add_transposed(general, out);
        singles.iter().zip(&self.singles).for_each(|(y, a)| out[a.column] += a.value * y);
    }
}

/// Variables and multipliers, and their products with the matrices.
#[derive(Clone)]
pub struct Point {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub px: Vec<f64>,
    pub ax: Vec<f64>,
    pub aty: Vec<f64>,
}

impl Point {
    pub fn origin(program: &Program) -> Self {
        let [x, px, aty] = [(); 3].map(|()| vec![0.0; program.variables()]);
        let [y, ax] = [(); 2].map(|()| vec![0.0; program.rows()]);
        Self { x, y, px, ax, aty }
    }

    /// Brings the products up to date.
    pub fn multiply(&mut self, program: &Program) {
        let Self { x, y, px, ax, aty } = self;
        let forward = || {
            program.p.multiply(x, px);
            program.multiply(x, ax);
        };
        threads::join(program.entries() / 2, forward, || program.multiply_transposed(y, aty));
    }

    pub fn parts(&self) -> [&[f64]; 5] {
        [&self.x, &self.y, &self.px, &self.ax, &self.aty]
    }

    pub fn parts_mut(&mut self) -> [&mut [f64]; 5] {
        [&mut self.x, &mut self.y, &mut self.px, &mut self.ax, &mut self.aty]
    }

    pub fn assign(&mut self, other: &Self) {
        self.parts_mut()
            .into_iter()
            .zip(other.parts())
            .for_each(|(to, from)| to.copy_from_slice(from));
    }
}
