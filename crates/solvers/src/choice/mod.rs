//! The automatic choice: which methods suit a problem's structure, and in what order.
//!
//! No one can tell beforehand how many steps a first-order method will need. So where a method with
//! few costly steps applies too, the cheap one runs first, and gives way once it has used, or looks
//! set to use, the work that the other would take. Work is counted, never timed.

mod offers;

use std::collections::VecDeque;

use fenchel_core::Result;
use fenchel_kernels::Real;

use self::offers::Offer;
use crate::Method;
use crate::parts::{Chain, Structure};

/// Working out the cost of a sparse factorization takes about this many cheap iterations, so it
/// waits until as many have been used, and more look to be needed.
const PLANNING: usize = 150;

/// The reason for a method that the caller named.
pub const ASKED: &str = "it was asked for";

/// The method that runs, and those that may take over.
#[derive(Clone)]
pub struct Ladder {
    current: Offer,
    /// Those that relieve a slow method, in order.
    rungs: VecDeque<Offer>,
    /// Those that only stand in for one that fails.
    fallbacks: VecDeque<Offer>,
    /// Whether some methods are yet to be priced.
    is_partial: bool,
}

impl Ladder {
    /// The one method that the caller asked for.
    pub fn asked(method: Method) -> Self {
        let current = Offer::unpriced(method, ASKED);
        Self { current, rungs: VecDeque::new(), fallbacks: VecDeque::new(), is_partial: false }
    }

    pub fn automatic<T: Real>(structure: &Structure<T>) -> Result<Self> {
        let is_curved = structure.parts.iter().any(|part| part.properties.strong_convexity > 0.0);
        let has_prox = Chain::of(&structure.parts, structure.dimension).is_ok();
        let (mut offers, is_partial) = if has_prox && (structure.is_convex() || is_curved) {
            (vec![Offer::unpriced(Method::ProximalPoint, "the whole objective has a prox")], false)
        } else {
            offers::priced(structure, false)?
        };
        let mut fallbacks = skip_dearer(&mut offers);
        for resort in offers::last_resorts() {
            if offers.iter().chain(&fallbacks).all(|offer| offer.method != resort.method) {
                fallbacks.push_back(resort);
            }
        }
        // Without convexity, a method that does not descend could end at a saddle.
        if !structure.is_convex() && offers[0].method == Method::Lbfgs {
            fallbacks.clear();
        }
        let current = offers.remove(0);
        Ok(Self { current, rungs: offers.into(), fallbacks, is_partial })
    }

    pub fn method(&self) -> Method {
        self.current.method
    }

    pub fn reason(&self) -> &str {
        &self.current.reason
    }

    /// Whether another method could still take over.
    pub fn has_successor(&self) -> bool {
        self.is_partial || !self.rungs.is_empty() || !self.fallbacks.is_empty()
    }

    /// The iterations of this method that the next would cost.
    fn budget(&self) -> Option<usize> {
        self.rungs.front().map(|next| next.total() / self.current.work)
    }

    /// The next iteration after `count` at which the method could be found slow.
    pub fn next_review(&self, count: usize) -> usize {
        let marks = self.budget().into_iter().flat_map(|budget| [budget / 2, budget]);
        let marks = marks.chain(self.is_partial.then_some(PLANNING));
        marks.filter(|&mark| mark > count).min().unwrap_or(usize::MAX)
    }

    /// Whether the method, after `count` iterations and with about `left` to go, should give way.
    pub fn is_slow<T: Real>(
        &mut self,
        structure: &Structure<T>,
        count: usize,
        left: f64,
    ) -> Result<bool> {
        let is_outrun =
            |budget: usize| count >= budget || (count >= budget / 4 && left > 2.0 * budget as f64);
        if self.is_partial && count >= PLANNING && left > PLANNING as f64 {
            let mut offers = offers::priced(structure, true)?.0;
            let done = offers.iter().position(|offer| offer.method == self.current.method);
            offers.drain(..done.map_or(1, |place| place + 1));
            skip_dearer(&mut offers);
            self.fallbacks.retain(|old| offers.iter().all(|offer| offer.method != old.method));
            (self.rungs, self.is_partial) = (offers.into(), false);
        }
        // A run that is nearly done is left to finish.
        Ok(self.budget().is_some_and(|budget| is_outrun(budget) && left > 0.5 * budget as f64))
    }

    /// Gives up all later methods.
    pub fn exhaust(&mut self) {
        (self.rungs, self.fallbacks, self.is_partial) = Default::default();
    }

    /// Moves on to the next method, if there is one. `fault` says what was wrong with the last that ran.
    pub fn advance(&mut self, fault: Option<&str>) -> bool {
        // Subgradients cannot improve on any method that has run.
        self.fallbacks.retain(|offer| fault.is_none() || offer.method != Method::MirrorDescent);
        let Some(mut next) = self.rungs.pop_front().or_else(|| self.fallbacks.pop_front()) else {
            return false;
        };
        if let Some(fault) = fault {
            next.reason = format!("{fault}, and {}", next.reason);
        }
        self.current = next;
        true
    }
}

/// Removes and returns each offer that a later one undercuts even when it goes well.
fn skip_dearer(offers: &mut Vec<Offer>) -> VecDeque<Offer> {
    let (mut cheapest, mut skipped) = (None, VecDeque::new());
    for k in (0..offers.len()).rev() {
        match cheapest.is_none_or(|cheapest| offers[k].total() < cheapest) {
            true => cheapest = Some(offers[k].total()),
            false => skipped.push_back(offers.remove(k)),
        }
    }
    skipped
}
