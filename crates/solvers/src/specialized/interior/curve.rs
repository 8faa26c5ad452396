//! Smooth separable terms. Each has an argument w of its own, which stays inside its domain and
//! meets Lx as the iterates become feasible.

use std::ops::Range;

use fenchel_core::{Curvature, Function, Ramp, Result, Smooth};
use fenchel_kernels::{Real, Values, array};

use super::narrow;

/// Farther than the end of any domain.
const FAR: f64 = 1e37;
/// Minimizers are looked for this many decades to either side of one.
const DECADES: i32 = 15;

/// The share of a hidden curvature that outlasts a step.
const MEMORY: f64 = 0.3;

trait Evaluate {
    /// Writes f′(w), and f″(w) unless `curvatures` is empty. Returns f(w).
    fn evaluate(&mut self, w: &[f64], slopes: &mut [f64], curvatures: &mut [f64]) -> Result<f64>;
}

/// A function in its own precision.
struct Narrowed<'p, T> {
    smooth: &'p dyn Smooth<T>,
    curvature: &'p dyn Curvature<T>,
    argument: Vec<T>,
    result: Vec<T>,
}

impl<T: Real> Evaluate for Narrowed<'_, T> {
    fn evaluate(&mut self, w: &[f64], slopes: &mut [f64], curvatures: &mut [f64]) -> Result<f64> {
        narrow(w, &mut self.argument);
        let value = self.smooth.gradient(&self.argument, &mut self.result)?;
        narrow(&self.result, slopes);
        if !curvatures.is_empty() {
            self.curvature.curvatures(&self.argument, &mut self.result)?;
            narrow(&self.result, curvatures);
        }
        Ok(value)
    }
}

pub struct Curve<'p> {
    function: Box<dyn Evaluate + 'p>,
    /// The entries of its ramp.
    pub span: Range<usize>,
    /// Whether the next ramp is the end of its domain.
    pub has_wall: bool,
    /// w
    pub argument: Vec<f64>,
    pub value: f64,
    pub slopes: Vec<f64>,
    pub curvatures: Vec<f64>,
    /// The curvature that recent steps met between their ends, beyond what the ends showed.
    pub hidden: Vec<f64>,
    trial: Vec<f64>,
    /// The slopes and curvatures before the last step.
    former: [Vec<f64>; 2],
}

impl<'p> Curve<'p> {
    /// The curve whose ramp starts at `first`, and the wall at the end of its domain. `None` if it
    /// has no second derivatives, or an entry's domain has two ends.
    pub fn new<T: Real>(
        function: &'p dyn Function<T>,
        length: usize,
        first: usize,
    ) -> Result<Option<(Self, Option<Ramp<'static>>)>> {
        let Some((smooth, curvature)) =
            function.as_smooth().and_then(|smooth| Some((smooth, smooth.as_curvature()?)))
        else {
            return Ok(None);
        };
        let [argument, result] = [(); 2].map(|()| vec![T::default(); length]);
        let narrowed = Box::new(Narrowed { smooth, curvature, argument, result });
        let [argument, slopes, curvatures, hidden, trial, former @ ..] =
            [(); 7].map(|()| vec![0.0; length]);
        let (span, has_wall) = (first..first + length, function.as_domain().is_some());
        let mut curve = Self {
            function: narrowed,
            span,
            has_wall,
            argument,
            value: 0.0,
            slopes,
            curvatures,
            hidden,
            trial,
            former,
        };
        let Some(domain) = function.as_domain() else {
            return Ok(Some((curve, None)));
        };
        let mut ends = [-FAR, FAR].map(|far| vec![T::from_f64(far); length]);
        ends.iter_mut().try_for_each(|end| domain.project(end))?;
        let [mut inward, mut wall] = [(); 2].map(|()| vec![0.0; length]);
        for i in 0..length {
            match ends
                .each_ref()
                .map(|end| Some(end[i].to_f64()).filter(|end| end.abs() < 1e-3 * FAR))
            {
                [Some(_), Some(_)] => return Ok(None),
                [Some(end), None] => (inward[i], wall[i]) = (1.0, end),
                [None, Some(end)] => (inward[i], wall[i]) = (-1.0, end),
                [None, None] => {}
            }
        }
        curve.start_inside(&wall, &inward)?;
        let bound = |sign: f64| {
            Values::from(&inward).map(|way| if way == -sign { sign * f64::INFINITY } else { 0.0 })
        };
        Ok(Some((
            curve,
            Some(Ramp {
                low: bound(-1.0),
                high: bound(1.0),
                centre: wall.into(),
                compliance: 0.0.into(),
            }),
        )))
    }

    /// Puts each entry within a decade beyond its minimizer, and those without one as far in as the
    /// others are on average.
    fn start_inside(&mut self, wall: &[f64], inward: &[f64]) -> Result<()> {
        let mut turning = vec![-DECADES; wall.len()];
        let place = |i: usize, decade: f64| {
            wall[i] + inward[i] * 10f64.powf(decade).max(1e-6 * wall[i].abs())
        };
        for decade in -DECADES..DECADES {
            (0..wall.len()).for_each(|i| self.trial[i] = place(i, decade.into()));
            self.function.evaluate(&self.trial, &mut self.slopes, &mut [])?;
            (0..wall.len())
                .filter(|&i| inward[i] * self.slopes[i] < 0.0)
                .for_each(|i| turning[i] = decade + 1);
        }
        let found: Vec<f64> = turning
            .iter()
            .filter(|decade| decade.abs() < DECADES)
            .map(|&decade| decade.into())
            .collect();
        let usual = found.iter().sum::<f64>() / found.len().max(1) as f64;
        for (i, decade) in turning.into_iter().enumerate() {
            self.argument[i] = place(i, if decade.abs() < DECADES { decade.into() } else { usual });
        }
        Ok(())
    }

    /// Moves the entries of w that are much nearer to their wall, at `centres`, than `depth(i)` that
    /// far in. Says whether there were any.
    pub fn deepen(&mut self, centres: &[f64], depth: impl Fn(usize) -> f64) -> bool {
        let mut is_far = false;
        for (i, w) in self.argument.iter_mut().enumerate().filter(|(i, w)| **w != centres[*i]) {
            if depth(i) > 10.0 * (*w - centres[i]).abs() {
                (*w, is_far) = (centres[i] + depth(i).copysign(*w - centres[i]), true);
            }
        }
        is_far
    }

    /// Brings the value and the derivatives up to date with the argument.
    pub fn refresh(&mut self) -> Result<()> {
        self.value =
            self.function.evaluate(&self.argument, &mut self.slopes, &mut self.curvatures)?;
        Ok(())
    }

    /// By how much f exceeds its quadratic model, `share` of the way from w to `goal`, then that
    /// model's curvature along the whole way, and what damping by the factor `added` puts on top.
    pub fn misfit(&mut self, goal: &[f64], share: f64, added: f64) -> Result<[f64; 3]> {
        let inputs = [goal, &self.argument, &self.slopes, &self.curvatures, &self.hidden];
        let [slope, curvature, damping] =
            array::sweep(inputs, [&mut self.trial], move |[goal, w, g, h, hidden], [trial]| {
                *trial = w + share * (goal - w);
                [
                    g * (goal - w),
                    h * (goal - w).powi(2),
                    (hidden + added * g * g) * (goal - w).powi(2),
                ]
            });
        let value = self.function.evaluate(&self.trial, &mut [], &mut [])?;
        Ok([value - self.value - share * (slope + 0.5 * share * curvature), curvature, damping])
    }

    /// Moves w to where the last misfit was measured. Slopes round to `epsilon`.
    pub fn accept(&mut self, epsilon: f64) -> Result<()> {
        let [slopes, curvatures] = &mut self.former;
        std::mem::swap(&mut self.argument, &mut self.trial);
        std::mem::swap(&mut self.slopes, slopes);
        std::mem::swap(&mut self.curvatures, curvatures);
        self.refresh()?;
        let [slopes, curvatures] = &self.former;
        let inputs =
            [&self.argument[..], &self.trial, &self.slopes, slopes, &self.curvatures, curvatures];
        array::update(&mut self.hidden, inputs, move |hidden, [w, w_old, g, g_old, h, h_old]| {
            let secant = ((g - g_old).abs() - 16.0 * epsilon * g.abs()) / (w - w_old).abs();
            (MEMORY * hidden).max(if secant > 2.0 * h.max(h_old) { secant } else { 0.0 })
        });
        Ok(())
    }
}
