//! The point of a stochastic method, and the rules that update it from an estimate of the gradient.
//!
//! A step [opens](Iterate::open) the entries that its rows touch, and [updates](Iterate::update)
//! them. With dense rows those are all; with sparse rows the others [catch up](super::lazy) later.

use fenchel_core::Result;
use fenchel_kernels::{array, vector, vectorized};

use super::adaptive::Adaptive;
use super::estimator::Shares;
use super::lazy::{catch_up, decay};
use super::sheet::{Sheet, Window};
use crate::passes::{Net, Penalty, shrink};

pub enum Rule {
    /// x ← prox_γg(x − γ·estimate)
    Descent,
    /// x ← prox_γg(anchor − γ·estimate): the minimizer of the table's model of the objective, plus
    /// ‖x − anchor‖²/2γ, which gives MISO the strong convexity that it needs.
    Anchored,
    /// Descent with a step for each entry. The buffer holds the direction.
    Adaptive(Box<Adaptive>, Vec<f64>),
}

/// The estimate is M + `shares.now`·`now`, and M then grows by `shares.kept`·`kept`.
pub struct Estimate<'e> {
    pub shares: Shares,
    pub now: &'e [f64],
    pub kept: &'e [f64],
}

pub struct Iterate {
    /// x, M, the time that x is from or else its anchor, the step, its decay, and the net.
    sheet: Sheet,
    rule: Rule,
    /// The steps so far.
    clock: f64,
    has_ridge: bool,
}

impl Iterate {
    pub fn new(mut sheet: Sheet, rule: Rule, net: &Net) -> Self {
        sheet.edit_all(&mut |first, [.., low, high, l2]| {
            net.low.read(first, low);
            net.high.read(first, high);
            net.l2.read(first, l2);
        });
        Self { sheet, rule, clock: 0.0, has_ridge: net.l2.stored().any(|l2| l2 > 0.0) }
    }

    pub fn is_lazy(&self) -> bool {
        self.sheet.is_sparse()
    }

    /// Starts a stretch at `x`, with this step on each entry.
    pub fn set_out(
        &mut self,
        x: &[f64],
        step: &dyn Fn(usize) -> f64,
        g: &mut Penalty,
    ) -> Result<()> {
        let (clock, needs_decay) = (self.clock, self.lags() && self.has_ridge);
        let keeps_steps = matches!(self.rule, Rule::Adaptive(..)) && clock > 0.0;
        let is_anchored = matches!(self.rule, Rule::Anchored);
        self.sheet.edit_all(&mut |first, [own, mean, stamps, steps, decays, .., l2]| {
            own.copy_from_slice(&x[first..][..own.len()]);
            if !keeps_steps {
                (first..).zip(&mut *steps).for_each(|(j, own)| *own = step(j));
            }
            if needs_decay {
                array::assign(decays, [steps, l2], |[step, l2]| decay(step, l2));
            }
            if !is_anchored {
                return stamps.fill(clock);
            }
            stamps.copy_from_slice(own);
            for (k, x) in own.iter_mut().enumerate() {
                *x = g.net.prox_at(first + k, *x - steps[k] * mean[k], steps[k]);
            }
        });
        match &mut self.rule {
            Rule::Adaptive(adaptive, _) => adaptive.follow(step(0)),
            Rule::Anchored if !self.sheet.is_sparse() => self.prox_other(x.len(), g)?,
            _ => {}
        }
        Ok(())
    }

    fn prox_other(&mut self, count: usize, g: &mut Penalty) -> Result<()> {
        let [x, _, _, steps, ..] = self.sheet.window(count);
        g.prox_other(x, steps)
    }

    /// Ends a stretch, and writes the point.
    pub fn arrive(&mut self, x: &mut [f64], net: &Net) {
        let (clock, has_ridge, lags) = (self.clock, self.has_ridge, self.lags());
        self.sheet.edit_all(&mut |first, mut window| {
            if lags {
                vectorized!(_ => catch_up(window.each_mut().map(|f| &mut **f), clock, has_ridge));
            }
            (first..).zip(&*window[0]).for_each(|(j, &own)| x[j] = net.confine(j, own));
        });
    }

    /// Whether entries that no row touches still have steps to take.
    fn lags(&self) -> bool {
        self.is_lazy() && !matches!(self.rule, Rule::Anchored)
    }

    pub fn set_mean(&mut self, sum: &[f64]) {
        self.sheet.edit_all(&mut |first, [_, mean, ..]| {
            mean.copy_from_slice(&sum[first..][..mean.len()])
        });
    }

    pub fn announce(&self, places: &[usize]) {
        self.sheet.announce(places);
    }

    /// x at the `count` entries of a step: at these places if it is lazy, and else at all.
    #[inline]
    pub fn open(&mut self, places: &[usize], count: usize, net: &Net) -> &[f64] {
        if self.is_lazy() {
            let (sheet, clock, has_ridge) = (&mut self.sheet, self.clock, self.has_ridge);
            let lags = !matches!(self.rule, Rule::Anchored);
            vectorized!(_ => {
                let padded = sheet.gather(places);
                if lags {
                    catch_up(sheet.window(padded), clock, has_ridge);
                }
            });
            self.confine(places, count, net);
        }
        self.sheet.leading(count)
    }

    /// Steps on the entries that are open.
    #[inline]
    pub fn update(&mut self, places: &[usize], estimate: Estimate, g: &mut Penalty) -> Result<()> {
        let (count, lags) = (estimate.now.len(), self.lags());
        let mut window = self.sheet.window(count);
        self.clock += 1.0;
        if lags {
            window[2].fill(self.clock);
        }
        match &mut self.rule {
            Rule::Descent => vectorized!(_ => descend(window, &estimate)),
            Rule::Anchored => {
                let [x, _, anchor, ..] = &mut window;
                x.copy_from_slice(anchor);
                vectorized!(_ => descend(window, &estimate));
            }
            Rule::Adaptive(adaptive, direction) => {
                let (direction, [_, _, _, steps, decays, _, _, l2]) =
                    (&mut direction[..count], &mut window);
                direction.fill(0.0);
                vector::axpy(estimate.shares.now, estimate.now, direction);
                adaptive.adapt(places, direction, steps);
                if lags && self.has_ridge {
                    array::assign(decays, [steps, l2], |[step, l2]| decay(step, l2));
                }
                let shares = Shares { now: 1.0, kept: 0.0 };
                let estimate = Estimate { shares, now: direction, kept: direction };
                vectorized!(_ => descend(window, &estimate));
            }
        }
        self.confine(places, count, &g.net);
        match self.rule {
            _ if g.other.is_some() => self.prox_other(count, g)?,
            _ if !self.is_lazy() => {}
            Rule::Adaptive(..) => self.sheet.scatter::<5>(places),
            _ => self.sheet.scatter::<3>(places),
        }
        Ok(())
    }

    #[inline(always)]
    fn confine(&mut self, places: &[usize], count: usize, net: &Net) {
        if net.bounds.is_some() {
            let is_lazy = self.is_lazy();
            for (k, x) in self.sheet.window(count)[0].iter_mut().enumerate() {
                *x = net.confine(if is_lazy { places[k] } else { k }, *x);
            }
        }
    }
}

#[inline(always)]
fn descend([x, mean, _, steps, _, low, high, l2]: Window, estimate: &Estimate) {
    #[inline(always)]
    fn run(x: &mut [f64], mean: &mut [f64], mut read: [&[f64]; 6], shares: Shares) {
        array::shorten(&mut read, &mut [], x.len());
        let ([now, kept, steps, low, high, l2], mean) = (read, &mut mean[..x.len()]);
        for k in 0..x.len() {
            let gradient = mean[k] + shares.now * now[k];
            x[k] = shrink(x[k] - steps[k] * gradient, steps[k], [low[k], high[k], l2[k]]);
            mean[k] += shares.kept * kept[k];
        }
    }
    run(x, mean, [estimate.now, estimate.kept, steps, low, high, l2], estimate.shares);
}
