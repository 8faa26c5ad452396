//! Woodbury's identity. With an easy core E and some rows R of weights W set apart, the
//! multipliers y = W(Rx − t) solve a system with the capacitance matrix C = W⁻¹ + RE⁻¹Rᵀ.

use fenchel_core::{Error, Result};
use fenchel_kernels::factor::{DenseFactor, Triangular};
use fenchel_kernels::{Matrix, Order, Square, Stop, memory};

use super::dense::{self, MOST_ENTRIES};
use super::{Body, Csr, Normal, Setting, Term};
use crate::{Cost, Route, Usage};

/// The inverse of a weight of zero: it leaves no trace in any sum, and its square root is finite.
const LIMP: f64 = 1e200;

/// The rows apart of one block.
pub(crate) struct Group<'p> {
    pub block: usize,
    /// Its scale is zero.
    pub is_off: bool,
    /// Which rows, unless all.
    rows: Option<Vec<usize>>,
    body: Body<'p>,
    /// The position of its first multiplier.
    offset: usize,
}

impl<'p> Group<'p> {
    pub fn new(block: usize, body: Body<'p>, rows: Option<Vec<usize>>) -> Self {
        Self { block, is_off: false, rows, body, offset: 0 }
    }

    pub fn is_whole(&self) -> bool {
        self.rows.is_none()
    }

    /// For each row, its position among the multipliers and in the block.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.body.rows())
            .map(|k| (self.offset + k, self.rows.as_ref().map_or(k, |rows| rows[k])))
    }
}

pub(crate) struct Coupling<'p> {
    pub groups: Vec<Group<'p>>,
    /// W⁻¹
    pub compliances: Vec<f64>,
    pub multipliers: Vec<f64>,
    /// Those of the pass before, which a refinement only corrects.
    pub settled: Vec<f64>,
    /// Added to the diagonal of a singular core; else empty.
    floor: Vec<f64>,
    /// The core's scales when RE⁻¹Rᵀ was formed, if multiples of them can reuse it.
    formed_at: Option<Vec<f64>>,
    capacitance: Capacitance<'p>,
}

enum Capacitance<'p> {
    /// E is diagonal, so the columns of R are the rows of a normal matrix.
    Columns(Normal<'p>),
    /// The Gram matrix of the rows of RL⁻ᵀ, where E = LLᵀ.
    Whitened { rows: Vec<f64>, gram: Square, factor: DenseFactor },
}

impl<'p> Coupling<'p> {
    /// The costs are those beyond the products with R and one solve with the core.
    pub fn plan(
        mut groups: Vec<Group<'p>>,
        core: &Normal,
        core_cost: Cost,
        usage: Usage,
        budget: usize,
    ) -> Option<(Self, Cost)> {
        let (size, mut count) = (core.size(), 0);
        for group in &mut groups {
            group.offset = count;
            count += group.body.rows();
        }
        let is_varying = core.terms.iter().any(|term| term.is_varying);
        let stacked = match &groups[..] {
            _ if core.route() != Route::Diagonal => None,
            [only] => Some(only.body.transposed()),
            all => all
                .iter()
                .try_fold(Csr::empty(size), |stack, group| {
                    Some(stack.append(group.body.as_sparse()?, (0..group.body.rows()).map(Some)))
                })
                .map(|stack| Body::listed(stack.transposed())),
        };
        let (capacitance, cost) = match stacked {
            Some(columns) => {
                let (normal, cost) = Normal::plan(
                    count,
                    vec![Term::new(0, columns, false, is_varying)],
                    usage,
                    budget,
                )?;
                (Capacitance::Columns(normal), cost)
            }
            None if count.checked_mul(size + 2 * count)? <= MOST_ENTRIES => {
                let work = dense::gram_work(size, count) + count * (4 * size + core_cost.solve / 2);
                let setup =
                    Cost::assembly(groups.iter().map(|group| group.body.setup()).sum(), false);
                // Two scales in the core seldom change in proportion.
                let assembly = Cost::assembly(work, is_varying || core.terms.len() > 1);
                let (rows, gram, factor) = Default::default();
                (
                    Capacitance::Whitened { rows, gram, factor },
                    setup + assembly + dense::factor_cost(count),
                )
            }
            None => return None,
        };
        let cost = cost + Cost::solving(groups.len() * (core_cost.solve + 2 * size) + 10 * count);
        let [compliances, multipliers, settled] = [count; 3].map(memory::zeros);
        Some((
            Self {
                groups,
                compliances,
                multipliers,
                settled,
                floor: Vec::new(),
                formed_at: None,
                capacitance,
            },
            cost,
        ))
    }

    pub fn group(&self, block: usize) -> Option<&Group<'p>> {
        self.groups.iter().find(|group| group.block == block)
    }

    pub fn is_singular(&self) -> bool {
        match &self.capacitance {
            Capacitance::Columns(normal) => normal.is_singular(),
            Capacitance::Whitened { factor, .. } => factor.is_singular(),
        }
    }

    pub fn has_floor(&self) -> bool {
        !self.floor.is_empty()
    }

    /// Factors the `core`, whose terms are set, and then C. Products round to `epsilon`.
    pub fn factor<'s>(
        &mut self,
        core: &mut Normal,
        setting: &dyn Fn(usize) -> Setting<'s>,
        epsilon: f64,
        tolerance: f64,
        stop: Stop,
    ) -> Result<()> {
        for group in &mut self.groups {
            let Setting { scale, weights, .. } = setting(group.block);
            group.is_off = scale == 0.0;
            for (k, i) in group.places() {
                self.compliances[k] =
                    (1.0 / (scale * weights.as_ref().map_or(1.0, |w| w.at(i))).abs()).min(LIMP);
            }
        }
        let mut formed_at = self.formed_at.take();
        let multiple = formed_at.as_ref().and_then(|scales| common_multiple(&core.terms, scales));
        self.floor.clear();
        core.factor(&[], tolerance, stop)?;
        if core.is_singular() {
            self.raise_floor(core, epsilon.sqrt(), tolerance, stop)?;
            core.factor(&self.floor, tolerance, stop)?;
        }
        let multiple = multiple.filter(|_| !self.has_floor());
        let scale = 1.0 / multiple.unwrap_or(1.0);
        match &mut self.capacitance {
            Capacitance::Columns(normal) => {
                let weights = Some(core.inverse_diagonal().into());
                normal.terms[0].set(&Setting { scale, weights, is_stale: multiple.is_none() });
                normal.factor(&self.compliances, tolerance, stop)?;
            }
            Capacitance::Whitened { rows, gram, factor } => {
                let count = self.compliances.len();
                if multiple.is_none() {
                    whitened_gram(&self.groups, count, core, rows, gram, stop)?;
                }
                let column = |j: usize, entries: &mut [f64]| {
                    entries
                        .iter_mut()
                        .zip(&gram.column(j)[j..])
                        .for_each(|(entry, g)| *entry = scale * g);
                    entries[0] += self.compliances[j];
                };
                factor.factor(count, &column, tolerance, stop)?;
            }
        }
        if multiple.is_none() {
            let scales = formed_at.get_or_insert_default();
            scales.clear();
            scales.extend(core.terms.iter().map(|term| term.scale));
        }
        self.formed_at = formed_at.filter(|_| !self.has_floor());
        Ok(())
    }

    /// Finds the least proximal weights with which no unknown outweighs the others in C by more
    /// than 1/`share`. That depends neither on the scales of the columns nor on how heavy R is.
    fn raise_floor(&mut self, core: &Normal, share: f64, tolerance: f64, stop: Stop) -> Result<()> {
        let mut diagonal = vec![0.0; core.size()];
        core.terms.iter().try_for_each(|term| term.add_diagonal(&mut diagonal, stop))?;
        // A smaller weight would itself be lost in the rounding of the pivots.
        self.floor.extend(diagonal.iter().map(|entry| 8.0 * tolerance * entry));
        for group in &self.groups {
            let sizes = &mut self.multipliers[group.offset..];
            sizes.copy_from_slice(&self.compliances[group.offset..]);
            group.body.visit(stop, |i, j, r| {
                sizes[i] += if diagonal[j] > 0.0 { r * r / diagonal[j] } else { 0.0 }
            })?;
            group.body.visit(stop, |i, j, r| self.floor[j] += share * r * r / sizes[i])?;
        }
        Ok(())
    }

    /// multipliers ← C⁻¹·multipliers
    pub fn solve(&mut self) {
        match &mut self.capacitance {
            Capacitance::Columns(normal) => normal.solve(&mut self.multipliers),
            Capacitance::Whitened { factor, .. } => {
                factor.forward(&mut self.multipliers);
                factor.backward(&mut self.multipliers);
            }
        }
    }
}

/// σ, if the sum of the `terms` is σ times what it was with the old `scales`.
fn common_multiple(terms: &[Term], scales: &[f64]) -> Option<f64> {
    let (term, old) = terms.iter().zip(scales).find(|(_, old)| **old > 0.0)?;
    let multiple = term.scale / old;
    let follows = |(term, old): (&Term, &f64)| {
        !term.is_stale && (term.scale - multiple * old).abs() <= 4.0 * f64::EPSILON * term.scale
    };
    (multiple > 0.0 && terms.iter().zip(scales).all(follows)).then_some(multiple)
}

fn whitened_gram(
    groups: &[Group],
    count: usize,
    core: &mut Normal,
    rows: &mut Vec<f64>,
    gram: &mut Square,
    stop: Stop,
) -> Result<()> {
    let size = core.size();
    rows.clear();
    rows.resize(count * size, 0.0);
    for group in groups {
        group.body.visit(stop, |i, j, value| rows[(group.offset + i) * size + j] = value)?;
    }
    for row in rows.chunks_mut(size) {
        if stop() {
            return Err(Error::Cancelled);
        }
        core.whiten(row);
    }
    dense::gram(
        &Matrix::dense(rows, size, count, Order::ColumnMajor)?,
        &vec![1.0; size],
        false,
        gram,
        stop,
    )
}
