//! A smooth loss by a stochastic, parallel or lock-free method, which [works in passes](crate::passes).

use fenchel_core::{Certificate, Error, Pace, Result, RowLoss, Solver, Status, Step, Watch};
use fenchel_kernels::{Values, array};

use super::Family;
use super::best::Best;
use crate::certificate::Schedule;
use crate::iteration::Refusal;
use crate::passes::{Coupling, Net, Passes, Penalty, RowSum};
use crate::specialized::linear::LinearSolver;
use crate::specialized::penalty::{Norms, Regularizer};
use crate::{Method, MethodOptions};

pub struct InPasses<'a> {
    family: Family<'a>,
    method: Method,
    passes: Passes<'a>,
    schedule: Schedule,
    /// The passes so far, and those before the last certificate.
    count: usize,
    judged: Option<usize>,
    scale: f64,
    best: Best,
}

impl<'a> Family<'a> {
    /// The penalty as a net on the coefficients, if it is one.
    fn net(&self) -> Option<Net> {
        let (layout, outputs) = (self.penalty.layout, self.outputs());
        let length = (layout.features().len() + usize::from(self.design.has_intercept())) * outputs;
        let mut fields = [(); 3].map(|()| vec![0.0; length]);
        for block in 0..layout.blocks() {
            let is_left_out = layout.weight(block).is_infinite();
            let norms = if is_left_out { Norms::default() } else { self.penalty.norms(block)? };
            if norms.group > 0.0 {
                return None;
            }
            for position in layout.positions(block) {
                let (unit, j) = (self.unit(position), self.feature(position));
                let is_held = is_left_out || self.size(position) == 0.0;
                let high = if is_held { f64::INFINITY } else { norms.l1 * unit };
                let low = if norms.positive { f64::NEG_INFINITY } else { -high };
                for (field, value) in fields.iter_mut().zip([low, high, norms.l2 * unit * unit]) {
                    field[j * outputs..][..outputs].fill(value);
                }
            }
        }
        let [low, high, l2] = fields.map(Values::from);
        Some(Net { low, high, l2, bounds: None })
    }

    /// The penalty's prox on the coefficients, block by block or whole.
    fn any_penalty(self) -> Penalty<'a> {
        let (layout, outputs, coupled) =
            (self.penalty.layout, self.outputs(), self.penalty.coupled());
        let (mut blocks, mut ties) = (vec![0; layout.features().len()], Vec::new());
        for block in 0..layout.blocks() {
            layout.positions(block).for_each(|position| blocks[self.feature(position)] = block);
        }
        if coupled > 0 {
            ties.resize(blocks.len(), 0.0);
            (0..coupled / outputs).for_each(|at| ties[self.feature(at)] = self.unit(at).powi(-2));
        }
        let coupling = if coupled > 0 { Coupling::All } else { Coupling::Groups(blocks.clone()) };
        let (mut v, mut curvatures) = (Vec::new(), Vec::new());
        let prox = move |w: &mut [f64], steps: &[f64], rows: Option<&[usize]>| {
            // The entries of w at some positions, each with its unit.
            let entries = |positions: std::ops::Range<usize>| {
                positions.flat_map(move |at| {
                    (0..outputs).map(move |k| (self.feature(at) * outputs + k, self.unit(at)))
                })
            };
            if let Some((first, unit)) = entries(0..coupled / outputs).next() {
                v.clear();
                v.extend(entries(0..coupled / outputs).map(|(j, unit)| unit * w[j]));
                self.penalty.whole_prox(&mut v, steps[first] * unit * unit)?;
                entries(0..coupled / outputs).zip(&v).for_each(|((j, unit), v)| w[j] = v / unit);
            }
            let mut shrink = |block: usize| {
                let positions = layout.positions(block);
                if layout.weight(block).is_infinite() {
                    return entries(positions).for_each(|(j, _)| w[j] = 0.0);
                }
                curvatures.clear();
                curvatures.extend(
                    entries(positions.clone()).map(|(j, unit)| (steps[j] * unit * unit).recip()),
                );
                v.clear();
                v.extend(entries(positions.clone()).map(|(j, unit)| w[j] / (steps[j] * unit)));
                self.penalty.minimize(block, &curvatures, &mut v);
                entries(positions).zip(&v).for_each(|((j, unit), v)| w[j] = v / unit);
            };
            let first = |block: usize| layout.positions(block).start;
            match rows {
                None => {
                    (0..layout.blocks()).filter(|&b| first(b) * outputs >= coupled).for_each(shrink)
                }
                Some(rows) => {
                    let owners = rows.iter().filter_map(|&j| Some((j, *blocks.get(j)?)));
                    owners
                        .filter(|&(j, b)| j == self.feature(first(b)))
                        .for_each(|(_, b)| shrink(b));
                }
            }
            Ok(())
        };
        Penalty {
            net: Net::ZERO,
            other: Some(Box::new(prox)),
            coupling,
            ties,
            is_convex: self.penalty.is_convex(),
        }
    }
}

impl<'a> InPasses<'a> {
    pub fn new(family: Family<'a>, method: Method, x: &[f64], seed: u64) -> Result<Self> {
        let Family { design, original, loss, .. } = family;
        let matrix = if method.reads_columns() { design.matrix() } else { original };
        let mut sum = RowSum::new(matrix.clone(), Box::new(loss as &dyn RowLoss), true);
        let bounds = (0..matrix.rows()).map(|i| loss.curvature_bound_at(i));
        if loss.is_quadratic() {
            sum.curvature = bounds.reduce(|all, own| all.filter(|_| all == own)).flatten();
        }
        if design.has_intercept() {
            sum = sum.with_intercept(design.centres());
        }
        let (penalty, best) =
            (family.net().map_or_else(|| family.any_penalty(), Penalty::net), family.best_at(x)?);
        let passes =
            Passes::new(method, &MethodOptions::default(), (sum, penalty), best.x.clone(), seed);
        let passes = passes.map_err(|refusal| match refusal {
            Refusal::Unfit(why) => {
                Error::invalid("solver", format!("{method} does not apply: {why}"))
            }
            Refusal::Failed(error) => error,
        })?;
        let (schedule, scale) = (Schedule::START, family.scale());
        Ok(Self { family, method, passes, schedule, count: 0, judged: None, scale, best })
    }

    fn certify(&mut self, watch: &Watch) -> Result<Step> {
        self.judged = Some(self.count);
        if !array::max_norm(self.passes.point()).is_finite() {
            return Ok(Step::Finish(Status::Diverged));
        }
        let (family, point) = (self.family, self.family.point_at(self.passes.point())?);
        if !point.objective().is_finite() {
            return Ok(Step::Finish(Status::Diverged));
        }
        let certificate = family.judge_smooth(&point, (self.scale, None), watch)?.certificate;
        if watch.control.runs_to_limit() || certificate.meets(watch.control.tol) {
            self.best = Best::new(family.x_of(&point), certificate);
        } else {
            self.best.offer(certificate, || family.x_of(&point));
        }
        Ok(family.outlook(&point, self.scale))
    }
}

impl Solver<f64> for InPasses<'_> {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let control = &watch.control;
        // Noise would spoil a start that is optimal already.
        if self.judged.is_none() && !control.runs_to_limit() {
            self.certify(watch)?;
            if self.best.certificate.meets(control.tol) {
                return Ok(Step::Continue);
            }
        }
        let step = self.passes.pass(watch)?;
        self.count += 1;
        let is_due = self.schedule.is_due(self.count, None);
        if !(is_due || control.trace || control.callback.is_some()) || step != Step::Continue {
            return Ok(step);
        }
        let step = self.certify(watch)?;
        if is_due {
            self.schedule.note(self.count, self.best.certificate, None, control.tol);
        }
        Ok(step)
    }

    fn certificate(&self) -> Certificate {
        self.best.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        let step =
            if self.judged == Some(self.count) { Step::Continue } else { self.certify(watch)? };
        Ok(if let Step::Finish(truer) = step { truer } else { status })
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn point(&self) -> Vec<f64> {
        self.best.x.clone()
    }
}

impl<'a> LinearSolver<'a> for InPasses<'a> {
    /// The steps depend on the penalty, so each gets a solver of its own.
    fn retarget(&mut self, _: &'a Regularizer<'a>) -> bool {
        false
    }
}
