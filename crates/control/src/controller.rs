//! The controller that the caller holds.

use fenchel_core::{Control, Error, Result};

use crate::bounds::Bounds;
use crate::design::{check_repeated, for_each};
use crate::model::{Costs, Layout, Model};
use crate::problem::{Factored, Problem};
use crate::search::Search;
use crate::{Design, Plan, Signal};

/// What a step is told besides the state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Changes<'a> {
    /// The reference for x₁…x_N: one state, or one for each stage. It holds until the next is given.
    pub x_ref: Option<&'a [f64]>,
    /// The same for u₀…u_{N−1}.
    pub u_ref: Option<&'a [f64]>,
    /// The input that was applied last, if it was not the last plan's.
    pub u_prev: Option<&'a [f64]>,
}

/// A model predictive controller. Its steps allocate nothing.
///
/// ```
/// use fenchel_control::{Design, Mpc};
///
/// // A cart's position and speed, pushed by a bounded force.
/// let (a, b) = ([1.0, 0.1, 0.0, 1.0], [0.005, 0.1]);
/// let mut mpc = Mpc::new(&Design {
///     states: 2,
///     inputs: 1,
///     horizon: 20,
///     a: &a,
///     b: &b,
///     q: &[1.0, 0.0, 0.0, 1.0],
///     r: &[0.1],
///     u_bounds: Some((&[-1.0], &[1.0])),
///     ..Design::default()
/// })?;
/// let plan = mpc.step(&[5.0, 0.0])?;
/// assert!(plan.success() && (plan.u()[0] + 1.0).abs() < 1e-9);
/// # Ok::<(), fenchel_core::Error>(())
/// ```
pub struct Mpc {
    costs: Costs,
    search: Search,
}

impl Mpc {
    /// The tolerance of [`Self::step`].
    pub const TOL: f64 = 1e-4;

    /// Checks the design, factors it, and takes all the memory that its steps need.
    pub fn new(design: &Design) -> Result<Self> {
        design.check_sizes()?;
        let (layout, costs) = (Layout::new(design), Costs::new(design)?);
        let bounds = Bounds::new(design, layout)?;
        let own = design.soft_weights.map(|given| check_soft_weights(given, layout)).transpose()?;
        let system = Factored::new(Model::new(layout, design.a, design.b, &costs)?, &bounds)?;
        let mut mpc = Self { costs, search: Search::new(Problem::new(system, bounds), own) };
        mpc.rehearse()?;
        Ok(mpc)
    }

    /// Brings the memory and the code of a step in, which would make the first step the slowest.
    fn rehearse(&mut self) -> Result<()> {
        self.reset();
        let Problem { layout, system, .. } = &self.search.problem;
        let x: Vec<f64> =
            system.units.unit[..layout.states].iter().map(|unit| 10.0 * unit).collect();
        self.step_with(
            &x,
            &Changes::default(),
            Control { max_iter: Some(2), ..Control::default() },
        )?;
        self.reset();
        Ok(())
    }

    /// Plans from the state `x`.
    pub fn step(&mut self, x: &[f64]) -> Result<&Plan> {
        self.step_with(x, &Changes::default(), Control { tol: Self::TOL, ..Control::default() })
    }

    /// [`Self::step`] after some `changes`, under the tolerance, limits and cancellation of
    /// `control`. If an argument is refused, nothing changes.
    pub fn step_with(&mut self, x: &[f64], changes: &Changes, control: Control) -> Result<&Plan> {
        let watch = Control { trace: false, ..control }.start()?;
        self.check(x, changes)?;
        let Search { problem, point, .. } = &mut self.search;
        let (layout, inputs) = (problem.layout, problem.layout.of(Signal::Input));
        problem.start[..layout.states].copy_from_slice(x);
        if let Some(previous) = changes.u_prev {
            problem.start[inputs.clone()].copy_from_slice(previous);
        }
        for (signal, given) in [(Signal::State, changes.x_ref), (Signal::Input, changes.u_ref)] {
            let (Some(given), place) = (given, layout.of(signal)) else { continue };
            let stages = problem.reference.chunks_mut(layout.width);
            for (stage, values) in stages.zip(given.chunks(place.len()).cycle()) {
                stage[place.clone()].copy_from_slice(values);
            }
        }
        if changes.x_ref.or(changes.u_ref).is_some() {
            problem.steer(&mut point.sweep);
        }
        self.search.run(&watch)?;
        self.search.problem.start[inputs].copy_from_slice(self.search.best.u());
        Ok(&self.search.best)
    }

    fn check(&self, x: &[f64], changes: &Changes) -> Result<()> {
        let Problem { layout, bounds, .. } = &self.search.problem;
        for (name, values, length, times) in [
            ("x", Some(x), layout.states, 1),
            ("x_ref", changes.x_ref, layout.states, layout.horizon),
            ("u_ref", changes.u_ref, layout.inputs, layout.horizon),
            ("u_prev", changes.u_prev, layout.inputs, 1),
        ] {
            values.map_or(Ok(()), |values| check_repeated(name, values, length, times))?;
        }
        for (j, &previous) in changes.u_prev.unwrap_or_default().iter().enumerate() {
            let (low, high) = bounds.reach(j, previous);
            if low > high {
                let reason =
                    format!("entry {j} is {previous}, from which du_bounds cannot reach u_bounds");
                return Err(Error::invalid("u_prev", reason));
            }
        }
        Ok(())
    }

    /// Replaces A and B, each by one matrix or one for each stage, and with them the default terminal
    /// cost. The references and the warm start stay. If it fails, nothing changes.
    pub fn update(&mut self, a: &[f64], b: &[f64]) -> Result<()> {
        let search = &mut self.search;
        let model = Model::new(search.problem.layout, a, b, &self.costs)?;
        search.problem.system = Factored::new(model, &search.problem.bounds)?;
        search.problem.steer(&mut search.point.sweep);
        search.forget_model();
        Ok(())
    }

    /// Forgets the steps so far. The references become zero, and the last input the nearest to zero
    /// that its bounds allow.
    pub fn reset(&mut self) {
        self.search.forget_guesses();
        let Problem { layout, bounds, start, reference, steering, .. } = &mut self.search.problem;
        reference.fill(0.0);
        steering.fill(0.0);
        layout
            .of(Signal::Input)
            .for_each(|i| start[i] = 0.0_f64.clamp(bounds.low[i], bounds.high[i]));
    }

    /// The terminal cost in use, row by row.
    pub fn terminal(&self) -> Vec<f64> {
        let Problem { layout, system, .. } = &self.search.problem;
        let cost = system.model.cost(layout.horizon - 1);
        (0..layout.states).flat_map(|j| &cost.column(j)[..layout.states]).copied().collect()
    }

    /// The weight of each state's softened bounds. By default a violation costs a million times the
    /// cheapest move of that state by as much, so the weights follow the units. A softened step
    /// towards a very distant target raises them.
    pub fn soft_weights(&self) -> &[f64] {
        &self.search.soft_weights
    }
}

fn check_soft_weights(given: &[f64], layout: Layout) -> Result<Vec<f64>> {
    match given.iter().find(|weight| !(weight.is_normal() && **weight > 0.0)) {
        Some(bad) => {
            Err(Error::invalid("soft_weights", format!("must be finite and above 0, not {bad}")))
        }
        None => for_each("soft_weights", given, layout.states),
    }
}
