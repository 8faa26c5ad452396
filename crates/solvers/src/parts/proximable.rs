use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};

use super::{Chain, Metric, Part, Subproblem};
use crate::iteration::Candidate;

/// A sum of terms with a prox, in a metric.
pub struct Proximable<'p, T: Real> {
    pub metric: Metric<T>,
    length: usize,
    kind: Kind<'p, T>,
}

enum Kind<'p, T: Real> {
    Chain(Chain<'p, T>),
    /// Quadratics after operators, whose linear system is set up at the first prox.
    Quadratic(Vec<Part<'p, T>>, Option<Box<Subproblem<'p, T>>>),
}

impl<'p, T: Real> Proximable<'p, T> {
    pub fn chain(chain: Chain<'p, T>, length: usize) -> Self {
        Self { metric: Metric(None), length, kind: Kind::Chain(chain) }
    }

    /// One term as a function of an x of this `length`, if that has a prox.
    pub fn of(part: Part<'p, T>, length: usize) -> Option<Self> {
        let needs_solve = part.is_quadratic() && !part.is_linear();
        let solve = Self { metric: Metric(None), length, kind: Kind::Quadratic(vec![part], None) };
        let is_diagonal = !part.is_composed() && part.is_separable();
        match Chain::of(&[part], length) {
            Ok(chain) if is_diagonal || !needs_solve => Some(Self::chain(chain, length)),
            _ => part.is_quadratic().then_some(solve),
        }
    }

    /// Sorts `parts` into sums with a prox, joining terms while there would be more than `fewest`.
    /// Those whose prox best shapes the answer come first. Also returns the parts with no prox.
    pub fn gather(
        parts: &[Part<'p, T>],
        length: usize,
        fewest: usize,
    ) -> (Vec<Self>, Vec<Part<'p, T>>) {
        // Simple quadratics fit almost anywhere, so they are placed last.
        let mut parts = parts.to_vec();
        parts.sort_by_key(|part| part.is_quadratic() && !part.is_composed() && part.is_separable());
        let (mut sums, mut others) = (Vec::<Self>::new(), Vec::new());
        for (k, &part) in parts.iter().enumerate() {
            let may_join = sums.len() + parts.len() - k > fewest;
            // A quadratic goes with a smooth term if it can, and leaves the others their exact zeros.
            sums.sort_by_key(Self::rank);
            if !(may_join && sums.iter_mut().any(|sum| sum.add(part))) {
                match Self::of(part, length) {
                    Some(sum) => sums.push(sum),
                    None => others.push(part),
                }
            }
        }
        sums.sort_by_key(|sum| std::cmp::Reverse(sum.rank()));
        (sums, others)
    }

    fn add(&mut self, part: Part<'p, T>) -> bool {
        match &mut self.kind {
            Kind::Chain(chain) => chain.add(part),
            Kind::Quadratic(parts, _) => {
                parts.extend(part.is_quadratic().then_some(part));
                part.is_quadratic()
            }
        }
    }

    pub fn parts(&self) -> Vec<Part<'p, T>> {
        match &self.kind {
            Kind::Chain(chain) => chain.parts().collect(),
            Kind::Quadratic(parts, _) => parts.clone(),
        }
    }

    /// How much an answer gains from being an output of this prox: exact bounds most, then
    /// membership of a set, then exact zeros or low rank.
    pub fn rank(&self) -> u8 {
        self.parts().into_iter().map(rank).max().unwrap_or(0)
    }

    pub fn into_chain(self) -> Option<Chain<'p, T>> {
        match self.kind {
            Kind::Chain(chain) => Some(chain),
            Kind::Quadratic(..) => None,
        }
    }

    /// Whether it has no terms.
    pub fn is_zero(&self) -> bool {
        matches!(&self.kind, Kind::Chain(chain) if chain.parts().next().is_none())
    }

    pub fn takes_metric(&self) -> bool {
        match &self.kind {
            Kind::Chain(chain) => chain.is_separable(),
            Kind::Quadratic(..) => true,
        }
    }

    pub fn prox(&mut self, v: &mut [T], step: f64, watch: &Watch) -> Result<()> {
        match &mut self.kind {
            Kind::Chain(chain) => chain.prox(v, step, &self.metric),
            Kind::Quadratic(parts, slot) => {
                let subproblem = match slot {
                    Some(subproblem) => subproblem,
                    None => {
                        let couplings = [(None, &self.metric)];
                        slot.insert(Subproblem::quadratic(parts, &couplings, self.length)?.into())
                    }
                };
                array::copy(&mut subproblem.targets[0], v);
                subproblem.solve(&[step], watch)?;
                array::copy(v, &subproblem.x);
                Ok(())
            }
        }
    }

    /// Splits a subgradient of the sum at `point`, the output of its last prox, among the terms.
    pub fn offer(&mut self, point: &[T], total: &[T], candidate: &mut Candidate<T>) -> Result<()> {
        match &mut self.kind {
            Kind::Chain(chain) => chain.offer(point, total, candidate),
            Kind::Quadratic(_, subproblem) => {
                subproblem.as_mut().map_or(Ok(()), |subproblem| subproblem.offer(candidate))
            }
        }
    }
}

fn rank<T: Real>(part: Part<T>) -> u8 {
    match part.properties.indicator {
        // A term that is not convex may jump at the least change of its argument.
        _ if !(part.properties.convex || part.is_smooth()) => 6,
        true if part.is_separable() => 5,
        true if !part.is_flat() => 4,
        true => 3,
        false if !part.is_smooth() => 2,
        false => u8::from(!part.is_quadratic()),
    }
}
