//! Nonnegative matrix factorization: X ≈ WH with W, H ≥ 0, under scikit-learn's objective.
//!
//! ```
//! use fenchel_kernels::{Matrix, Order};
//! use fenchel_lowrank::nmf::Nmf;
//!
//! let entries = [1.0, 2.0, 3.0, 2.0, 4.0, f64::NAN];
//! let found = Nmf::new(1).fit(&Matrix::dense(&entries, 2, 3, Order::RowMajor)?)?;
//! assert!((found.w[1] * found.h[2] - 6.0).abs() < 0.01);
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod alternation;
mod blocks;
mod compact;
mod data;
mod divergence;
mod gather;
mod hals;
mod newton;
mod penalty;
mod products;
mod ridge;
mod start;
mod strips;

use fenchel_core::{Control, Error, Progress, Result, Status, Watch, drive};
use fenchel_kernels::{Matrix, threads};

use crate::tall::Tall;
use alternation::Alternation;
use blocks::{Blocks, Job, Update};
use data::Data;
use hals::Hals;
use newton::Newton;
use penalty::Penalty;
use products::Products;

/// The index of W in a pair, and that of H, which is held transposed.
const W: usize = 0;
const H: usize = 1;

const MOST_COMPONENTS: usize = 10_000;
const MOST_FACTOR_ENTRIES: usize = 1 << 30;
/// Below this share of ‖X‖², a loss that comes from Gram matrices has lost half of its digits.
const CLOSE_FIT: f64 = 1e-8;

/// The starting point.
#[derive(Clone, Copy, Debug, Default)]
pub enum Init<'a> {
    /// `Nndsvda` if the rank is at most the shorter side of X, and otherwise `Random`.
    #[default]
    Auto,
    /// Random entries whose product has the size of X.
    Random,
    /// The larger signed part of each singular pair (Boutsidis and Gallopoulos, 2008).
    Nndsvd,
    /// The same with zeros raised to √(mean of X / rank).
    Nndsvda,
    /// The same with zeros raised to about a hundredth of that, at random.
    Nndsvdar,
    /// These factors, both row-major.
    Custom {
        /// Rows of X × rank.
        w: &'a [f64],
        /// Rank × columns of X.
        h: &'a [f64],
    },
}

/// How the factors are improved. No method lets the objective rise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// With extrapolation: HALS for least squares on a whole matrix, and otherwise Newton steps.
    #[default]
    Auto,
    /// The updates of Lee and Seung, which leave zeros as they are.
    Multiplicative,
    /// `Multiplicative` while an iteration gains a hundredth of the objective, and then `Auto`.
    /// It never changes over if `tol` is zero, or if a custom start has zeros to keep.
    MultiplicativeFirst,
}

/// Minimizes D(X, WH) + columns·`alpha_w`·R(W) + rows·`alpha_h`·R(H), where D is the
/// β-divergence and R(A) = `l1_ratio`·ΣAᵢⱼ + ½(1 − `l1_ratio`)·ΣAᵢⱼ². D skips NaN in a dense X.
#[derive(Clone, Copy)]
pub struct Nmf<'a> {
    /// The number of components.
    pub rank: usize,
    /// 2 is ½‖X − WH‖², 1 is Kullback–Leibler, and 0 is Itakura–Saito.
    pub beta: f64,
    /// The strength of the penalty on W.
    pub alpha_w: f64,
    /// The strength of the penalty on H.
    pub alpha_h: f64,
    /// The share of each penalty that is linear.
    pub l1_ratio: f64,
    /// If X has holes and neither factor a penalty, the objective gains ½·ridge·(‖W‖² + ‖H‖²),
    /// which keeps the fills in bounds. `None` follows the size of the residual.
    pub ridge: Option<f64>,
    /// Where [`Self::fit`] starts.
    pub init: Init<'a>,
    /// The method.
    pub method: Method,
    /// Its `tol` bounds [`Factorization::residual`].
    pub control: Control<'a>,
}

/// A stationary point, if `status` says so. The problem is not convex, so there is no gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Factorization {
    /// Rows of X × rank, row-major.
    pub w: Vec<f64>,
    /// Rank × columns of X, row-major.
    pub h: Vec<f64>,
    /// The divergence and the penalties.
    pub objective: f64,
    /// √(2·D(X, WH))
    pub reconstruction_error: f64,
    /// The projected gradient, scaled by the curvature and relative to X. It depends neither on
    /// the units of X nor on how a component's scale is split between W and H.
    pub residual: f64,
    /// The [`Nmf::ridge`] to transform with: the one in force at the end or, if X has no holes, one
    /// that suits these factors. It is zero under another penalty.
    pub ridge: f64,
    /// Why the run ended.
    pub status: Status,
    /// The iterations it took.
    pub iterations: usize,
    /// The method that ran last: `hals`, `newton` or `multiplicative`.
    pub method: &'static str,
    /// The start and each iteration, if [`Control::trace`] was set.
    pub trace: Vec<Progress>,
}

impl Nmf<'_> {
    /// Least squares without penalties, to a residual of 1e-4.
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            beta: 2.0,
            alpha_w: 0.0,
            alpha_h: 0.0,
            l1_ratio: 0.0,
            ridge: None,
            init: Init::Auto,
            method: Method::Auto,
            control: Control { tol: 1e-4, ..Control::default() },
        }
    }

    /// Finds both factors.
    pub fn fit(&self, x: &Matrix) -> Result<Factorization> {
        self.run(x, None)
    }

    /// Finds the best W for the row-major `h`.
    pub fn transform(&self, x: &Matrix, h: &[f64]) -> Result<Factorization> {
        self.run(x, Some(h))
    }

    /// The cost of an iteration, as a count of matrix entries that take as long to read.
    pub fn work(&self, x: &Matrix) -> usize {
        let entries = match self.beta {
            1.0 | 2.0 => x.stored(),
            _ => x.rows().saturating_mul(x.columns()),
        };
        let sweeps = (x.rows() + x.columns()).saturating_mul(4 * self.rank.min(MOST_COMPONENTS));
        entries.saturating_add(sweeps).saturating_mul(self.rank.max(8))
    }

    fn run(&self, x: &Matrix, fixed: Option<&[f64]>) -> Result<Factorization> {
        self.check(x)?;
        let watch = self.control.start()?;
        threads::install(self.control.threads, self.work(x), || self.solve(x, fixed, &watch))
    }

    fn check(&self, x: &Matrix) -> Result<()> {
        let ranges = [
            ("beta_loss", self.beta, -5.0..=10.0, "from -5 to 10"),
            ("alpha_W", self.alpha_w, 0.0..=f64::MAX, "finite and at least 0"),
            ("alpha_H", self.alpha_h, 0.0..=f64::MAX, "finite and at least 0"),
            ("l1_ratio", self.l1_ratio, 0.0..=1.0, "from 0 to 1"),
            ("ridge", self.ridge.unwrap_or(0.0), 0.0..=f64::MAX, "finite and at least 0"),
        ];
        if let Some((name, value, _, range)) = ranges.iter().find(|it| !it.2.contains(&it.1)) {
            return Err(Error::invalid(name, format!("must be {range}, not {value}")));
        }
        let (rank, rows, columns) = (self.rank, x.rows(), x.columns());
        if rows == 0 || columns == 0 {
            return Err(Error::invalid("X", format!("has no entries; it is {rows} × {columns}")));
        }
        let most = MOST_COMPONENTS.min(MOST_FACTOR_ENTRIES / rows.saturating_add(columns));
        if !(1..=most).contains(&rank) {
            let reason = format!("must be from 1 to {most} for {rows} × {columns}, not {rank}");
            return Err(Error::invalid("n_components", reason));
        }
        Ok(())
    }

    fn solve(&self, x: &Matrix, fixed: Option<&[f64]>, watch: &Watch) -> Result<Factorization> {
        let data = Data::new(x, self.beta, watch)?;
        if data.observed == 0.0 && fixed.is_none() {
            return Err(Error::invalid("X", "has no observed entry; all are NaN"));
        }
        let is_plain = self.beta == 2.0 && !data.has_holes;
        let mut products = Products::new(&data.sides, data.unit);
        if is_plain && fixed.is_none() && self.method == Method::Auto {
            products.round();
        }
        let start = match fixed {
            Some(h) => start::for_components(&data, h, self.rank)?,
            None => start::of(&data, &products, self.init, self.rank, watch)?,
        };
        let loss_power = self.beta * data.unit.log2();
        let powers = start.units.map(f64::log2);
        let ridge = if self.alpha_w == 0.0 && self.alpha_h == 0.0 { self.ridge } else { Some(0.0) };
        let (strengths, l1_ratio) = match ridge {
            Some(ridge) if ridge > 0.0 && data.has_holes => ([ridge; 2], 0.0),
            _ => {
                ([self.alpha_w * x.columns() as f64, self.alpha_h * x.rows() as f64], self.l1_ratio)
            }
        };
        let mut penalties =
            [W, H].map(|side| Penalty::new(strengths[side], l1_ratio, powers[side], loss_power));
        let rates = (ridge.is_none() && data.has_holes).then(|| match fixed {
            Some(_) => [ridge::rate_for_weights(&data, &start.factors), 0.0],
            None => {
                let (rate, tilt) =
                    (ridge::rate_for_both(&data, &start.factors), powers[W] - powers[H]);
                [rate * tilt.exp2(), rate / tilt.exp2()]
            }
        });
        let moving = if fixed.is_some() { W..=W } else { W..=H };
        if fixed.is_some() {
            penalties[H] = Penalty::default();
        }
        let keeps_zeros = matches!((self.init, fixed),
            (Init::Custom { w, h }, None) if w.contains(&0.0) || h.contains(&0.0));
        let method = match self.method {
            Method::MultiplicativeFirst if keeps_zeros || watch.control.tol == 0.0 => {
                Method::Multiplicative
            }
            method => method,
        };
        let blocks: Box<dyn Blocks> = match is_plain {
            true => Box::new(Hals::new(&data, products, fixed.is_some())),
            false => Box::new(Newton::new(&data)),
        };
        let mut solver =
            Alternation::new(&data, blocks, start.factors, penalties, moving, method, watch);
        if let Some(rates) = rates {
            solver.follow_loss(rates, watch);
        }
        let solution = drive(&mut solver, watch)?;
        let (factors, mut loss, on_w) = solver.into_parts();
        let ridge = ridge.unwrap_or_else(|| {
            let suited = || ridge::rate_for_weights(&data, &factors) * loss.max(0.0);
            let scaled = if data.has_holes { on_w.l2 } else { suited() };
            (scaled.log2() + loss_power - 2.0 * powers[W]).exp2()
        });
        let [mut w, h] = factors;
        if is_plain && !x.is_sparse() && loss < CLOSE_FIT * data.size {
            let job = Job { side: W, update: Update::Audit, penalty: penalties[W], is_last: true };
            loss = Newton::new(&data).run(job, &mut w, &h, watch).loss;
        }
        watch.check()?;
        Ok(Factorization {
            w: unscaled(&w, &h, start.units[W], |at| (at / self.rank, at % self.rank)),
            h: fixed.map_or_else(
                || unscaled(&h, &w, start.units[H], |at| (at % x.columns(), at / x.columns())),
                Vec::from,
            ),
            objective: solution.objective,
            reconstruction_error: (2.0 * loss.max(0.0)).sqrt() * (0.5 * loss_power).exp2(),
            residual: solution.residual,
            ridge,
            status: solution.status,
            iterations: solution.iterations,
            method: solution.method,
            trace: solution.trace,
        })
    }
}

/// A factor in the caller's units and order. A component that `other` lacks is zero here too.
fn unscaled(
    factor: &Tall,
    other: &Tall,
    unit: f64,
    place: impl Fn(usize) -> (usize, usize),
) -> Vec<f64> {
    let sizes = other.column_squares(|_| 1.0);
    let entry = |(i, k): (usize, usize)| if sizes[k] > 0.0 { unit * factor[(i, k)] } else { 0.0 };
    (0..factor.rows() * factor.columns()).map(place).map(entry).collect()
}
