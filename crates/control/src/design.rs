//! What the caller says of a controller, and its checks.

use fenchel_core::{Error, Result};

use crate::dense::Dense;

/// The most that horizon × (states + 2·inputs + 16)² may be, which holds memory to about 2 GB.
const LARGEST: f64 = 5e7;

/// The low and the high bounds. Each has one entry for all, or one for each; it may be infinite.
pub type Range<'a> = (&'a [f64], &'a [f64]);

/// A plant, its costs and its bounds. Matrices are row-major.
#[derive(Clone, Copy, Debug, Default)]
pub struct Design<'a> {
    /// The number of states, n.
    pub states: usize,
    /// The number of inputs, m.
    pub inputs: usize,
    /// The number of stages, N.
    pub horizon: usize,
    /// One n×n matrix, or one for each stage.
    pub a: &'a [f64],
    /// One n×m matrix, or one for each stage.
    pub b: &'a [f64],
    /// The states' cost: n×n and positive semidefinite.
    pub q: &'a [f64],
    /// The inputs' cost: m×m and positive definite.
    pub r: &'a [f64],
    /// The cost of x_N. By default it solves the Riccati equation of the last stage.
    pub terminal: Option<&'a [f64]>,
    /// Bounds on x₁…x_N. They soften in a step that cannot meet them.
    pub x_bounds: Option<Range<'a>>,
    /// Bounds on the inputs.
    pub u_bounds: Option<Range<'a>>,
    /// Bounds on the change of the inputs from one stage to the next. They must allow zero.
    pub du_bounds: Option<Range<'a>>,
    /// A softened bound costs half its weight times its violation squared. One for all states, or
    /// one for each; by default, see [`Mpc::soft_weights`](crate::Mpc::soft_weights).
    pub soft_weights: Option<&'a [f64]>,
}

impl Design<'_> {
    pub(crate) fn check_sizes(&self) -> Result<()> {
        let sizes = [("states", self.states), ("inputs", self.inputs), ("horizon", self.horizon)];
        if let Some((name, _)) = sizes.into_iter().find(|&(_, size)| size == 0) {
            return Err(Error::invalid(name, "must be at least 1"));
        }
        let [states, inputs, horizon] = sizes.map(|(_, size)| size as f64);
        let size = horizon * (states + 2.0 * inputs + 16.0).powi(2);
        if size > LARGEST {
            let reason = format!(
                "horizon × (states + 2 × inputs + 16)² is {size:.2e}, and the limit is {LARGEST:e}"
            );
            return Err(Error::invalid("horizon", reason));
        }
        Ok(())
    }
}

/// Checks that `values` are finite, and are `length` entries once or else `times` times.
#[inline]
pub fn check_repeated(name: &str, values: &[f64], length: usize, times: usize) -> Result<()> {
    if values.len() != length && values.len() != length * times {
        let or = if times > 1 { format!(" or {}", length * times) } else { String::new() };
        let reason = format!("must have {length}{or} entries, not {}", values.len());
        return Err(Error::invalid(name, reason));
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::invalid(name, format!("entry {at} is {}", values[at]))),
        None => Ok(()),
    }
}

/// One entry for each of `count`, from one for all or one for each.
pub fn for_each(name: &str, values: &[f64], count: usize) -> Result<Vec<f64>> {
    if values.len() != 1 && values.len() != count {
        let reason = format!("must have 1 or {count} entries, not {}", values.len());
        return Err(Error::invalid(name, reason));
    }
    Ok(values.iter().copied().cycle().take(count).collect())
}

/// A symmetric, positive semidefinite matrix, and whether it is definite.
pub fn cost_matrix(name: &str, values: &[f64], order: usize) -> Result<(Dense, bool)> {
    check_repeated(name, values, order * order, 1)?;
    let given = Dense::from_rows(order, order, values);
    let diagonal: Vec<f64> = (0..order).map(|i| given[(i, i)]).collect();
    let rounding = 1e-15 * fenchel_kernels::array::max_norm(&diagonal);
    let first_above = |matrix: &Dense, tol: f64| {
        let unit = |i: usize| diagonal[i].abs().sqrt();
        let mut places = (0..order * order).map(|at| (at / order, at % order));
        places.find(|&(i, j)| matrix[(i, j)].abs() > tol * unit(i) * unit(j) + rounding)
    };
    if let Some((i, j)) = first_above(&given.transposed().plus(-1.0, &given), 1e-6) {
        let (here, there) = (given[(i, j)], given[(j, i)]);
        let reason =
            format!("must be symmetric, but [{i}, {j}] is {here} and [{j}, {i}] is {there}");
        return Err(Error::invalid(name, reason));
    }
    let mut rest = given.symmetrized();
    let rank = rest.extract_root(&diagonal, &mut Dense::zeros(order, order));
    match first_above(&rest, 1e-10) {
        Some(_) => Err(Error::invalid(name, "has a negative eigenvalue")),
        None => Ok((given.symmetrized(), rank == order)),
    }
}
