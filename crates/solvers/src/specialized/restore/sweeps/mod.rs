//! Total variation beside a data term that acts pixel by pixel, by Chambolle and Pock's method (2011):
//!
//! x⁺ = prox(x − τλDᵀp),  x̄ = x⁺ + θ(x⁺ − x),  p⁺ = projection(p + (σ/λ)Dx̄)
//!
//! with τσ‖D‖² = 1. Where the data term is strongly convex, τ shrinks by θ = 1/√(1 + 2γτ).

mod band;
mod frame;
mod gap;
mod layout;
mod rows;
mod transfer;

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, Values, array, threads};

use super::levels::Levels;
use super::runner::{Occasion, Stage, Verdict};
use super::trail::Trail;
use super::{Fidelity, Restoration, Roughness, View};
use crate::splitting::Balance;
use band::Band;
use frame::Frame;
use gap::Meter;
use layout::Layout;
pub use rows::share_in_ball;
use rows::{Projection, Steps};

const LONGEST_BATCH: usize = 8;
/// A band has at least so many slabs for each one that it repeats.
const SLABS_FOR_A_COPY: usize = 8;

pub struct Sweeps<'p, W> {
    frame: Frame<'p>,
    layout: Layout,
    bands: Vec<Band<W>>,
    meters: Vec<Meter>,
    batch: usize,
    /// The inverse spacings, in the layout's order.
    gains: [f64; 3],
    /// τ and γ
    step: f64,
    convexity: f64,
    iterations: usize,
    /// Without acceleration, τ follows the distances moved.
    tuning: Option<(Trail, Balance)>,
    /// The iterations and the excess at the last check.
    checked: Option<(usize, f64)>,
}

impl<'p, W: Real> Sweeps<'p, W> {
    pub fn new(problem: &'p Restoration<'p>, levels: Levels, start: Option<Values>) -> Self {
        let (frame, layout) = (Frame::new(problem, levels), Layout::of(problem));
        let mut gains = [0.0; 3];
        for (gain, &axis) in gains.iter_mut().zip(&layout.order) {
            *gain = problem.spacing().map_or(1.0, |spacing| spacing[axis].recip());
        }
        let batch = (layout.slabs / (4 * SLABS_FOR_A_COPY)).clamp(1, LONGEST_BATCH);
        let most = (layout.slabs / (SLABS_FOR_A_COPY * batch)).min(problem.size() >> 13);
        let count = threads::available().min(most).max(1);
        let bands = threads::map(0..count, usize::MAX, |k| {
            let own = k * layout.slabs / count..(k + 1) * layout.slabs / count;
            let mut band = Band::new(&layout, own, batch);
            transfer::load(&mut band, &layout, &frame, start.as_ref());
            band
        });
        let meters = bands.iter().map(|band| Meter::new(&layout, band.own.len())).collect();
        let is_strongly_convex =
            problem.fidelity == Fidelity::Gaussian && matches!(problem.view, View::Direct);
        let reach = frame.weight() * array::norm(&gains);
        let (step, convexity) = match is_strongly_convex {
            // Under a heavy weight p has far to go, and τ must shrink slowly.
            true => (0.7, 0.5 / (1.0 + 0.4 * reach.min(20.0))),
            false => (0.1 / reach, 0.0),
        };
        Self {
            frame,
            layout,
            bands,
            meters,
            batch,
            gains,
            step,
            convexity,
            iterations: 0,
            tuning: (!is_strongly_convex).then(|| (Trail::default(), Balance::new(1, true))),
            checked: None,
        }
    }

    fn next_steps(&mut self) -> Steps<W> {
        let (primal, weight) = (self.step, self.frame.weight());
        let lead = (1.0 + 2.0 * self.convexity * primal).sqrt().recip();
        self.step *= lead;
        let dual = 1.0 / (4.0 * self.gains.iter().map(|gain| gain * gain).sum::<f64>() * self.step);
        Steps {
            primal: W::from_f64(primal),
            pulls: self.gains.map(|gain| W::from_f64(primal * weight * gain)),
            pushes: self.gains.map(|gain| W::from_f64(dual / weight * gain)),
            lead: W::from_f64(lead),
            limits: (
                self.frame.inward(self.frame.limits.0),
                self.frame.inward(self.frame.limits.1),
            ),
        }
    }

    /// The band that answers for a slab, and its place there.
    fn owner(&self, slab: usize) -> (usize, usize) {
        let index = self.bands.partition_point(|band| band.own.end <= slab);
        (index, self.bands[index].place(slab))
    }

    /// Brings each band's copies of other slabs up to date.
    fn exchange(&mut self) {
        let entries = (self.layout.axes + 1) * self.layout.plane();
        for index in 0..self.bands.len() {
            let ([before, after], length) = (self.bands[index].margins, self.bands[index].length());
            for to in (0..before).chain(length - after..length) {
                let (owner, from) = self.owner(self.bands[index].source(&self.layout, to));
                match self.bands.get_disjoint_mut([index, owner]) {
                    Ok([band, owner]) => band.slab_mut(&self.layout, to)[..entries]
                        .copy_from_slice(&owner.slab(&self.layout, from)[..entries]),
                    Err(_) => self.bands[index].repeat(&self.layout, from, to, entries),
                }
            }
        }
    }

    fn run(&mut self, iterations: usize) {
        let mut steps = [Steps::default(); LONGEST_BATCH];
        steps[..iterations].fill_with(|| self.next_steps());
        let projection = match self.frame.problem.roughness {
            Roughness::Joint if self.layout.channels == 1 => Projection::Ball,
            Roughness::Joint => Projection::Deferred,
            _ => Projection::Interval,
        };
        let is_plain = self.convexity > 0.0 && !self.frame.problem.is_bounded();
        let (layout, kinds) =
            (&self.layout, ((!is_plain).then_some(self.frame.problem.fidelity), projection));
        threads::for_rows(&mut self.bands, (1, 1), threads::SERIAL_BELOW, &|_, bands| {
            bands[0].sweep(layout, kinds, &steps[..iterations]);
        });
        self.exchange();
        self.iterations += iterations;
    }

    /// A field of p, or else x, on the layout's row of this `index`.
    fn row(&self, field: Option<usize>, index: usize) -> &[W] {
        let (slab, (channel, line)) = self.layout.locate(index);
        let (owner, place) = self.owner(slab);
        let (band, layout) = (&self.bands[owner], &self.layout);
        let plane = match field {
            Some(field) => &band.slab(layout, place)[field * layout.plane()..],
            None => band.pixels(layout, place),
        };
        &plane[layout.row(channel, line)..][..layout.width]
    }

    fn tune(&mut self) {
        let Some((mut trail, mut balance)) = self.tuning.take() else { return };
        let (size, width) = (self.frame.problem.size(), self.layout.width);
        let entry = |field, i: usize| self.row(field, i / width)[i % width].to_f64();
        let reach = 2.0 * self.frame.weight() * array::norm(&self.gains);
        let dual = |i: usize| reach * entry(Some(i / size), i % size);
        if let Some(movement) =
            trail.follow((size, &|i| entry(None, i)), (size * self.layout.axes, &dual))
        {
            balance.movements[0] = movement;
            if balance.judge(&[self.step]) {
                self.step *= balance.factors[0].clamp(1.0 / 3.0, 3.0);
            }
        }
        self.tuning = Some((trail, balance));
    }
}

impl<T: Real, W: Real> Stage<T> for Sweeps<'_, W> {
    fn batch(&self) -> usize {
        self.batch
    }

    fn advance(&mut self, iterations: usize) -> Result<()> {
        self.run(iterations);
        Ok(())
    }

    fn check(&mut self, occasion: Occasion, _: &Watch) -> Result<Verdict> {
        if matches!(occasion, Occasion::Due { .. }) {
            self.tune();
        }
        let Self { bands, layout, frame, gains, meters, .. } = self;
        threads::for_rows(meters, (1, 1), threads::SERIAL_BELOW, &|k, meter| {
            meter[0].measure(&bands[k], layout, frame, *gains)
        });
        let slabs = || meters.iter().flat_map(|meter| &meter.totals);
        let [objective, lower] = [0, 1].map(|k| slabs().map(|sums| sums[k]).sum());
        Ok(Verdict { objective, lower, residual: None })
    }

    /// The gap falls as a power of the iterations.
    fn wait(&mut self, excess: f64) -> usize {
        let done = self.iterations;
        if done == 0 {
            return 16;
        }
        let power = self.checked.replace((done, excess)).map_or(3.0, |(then, earlier)| {
            ((earlier / excess).ln() / (done as f64 / then as f64).ln()).max(1.5)
        });
        // The power creeps up, and a check costs less than overshooting.
        let growth = excess.powf(1.0 / (1.25 * power)).max(1.05);
        ((growth.min(if done < 100 { 4.0 } else { 2.0 }) - 1.0) * done as f64).ceil() as usize
    }

    fn point(&self) -> Vec<T> {
        self.export()
    }

    fn final_point(&mut self) -> Vec<T> {
        if size_of::<W>() >= size_of::<T>() {
            threads::map(&mut self.bands, usize::MAX, |band| band.strip(&self.layout));
        }
        self.export()
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        self.export_duals()
    }
}
