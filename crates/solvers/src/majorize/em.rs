//! Minimizes Σ aᵢ(Hx)ᵢ − yᵢ ln(Hx)ᵢ + cᵀx over x ≥ 0, or over a simplex, for H ≥ 0. Jensen's
//! inequality gives a separable majorant, whose minimizer is
//!
//! x⁺ = x·Hᵀ(y/Hx)/(Hᵀa + c + λ)
//!
//! with λ the simplex's multiplier. This is the Richardson–Lucy iteration, and EM for the weights
//! of a mixture.

use fenchel_core::{Error, Form, Power, Ramp, Result, Step, Watch};
use fenchel_kernels::{Real, RoundTrip, array, memory};

use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::{Part, Structure};

pub struct Em<'p, T: Real> {
    /// Each likelihood term, its y, and room for y/Hx.
    likelihoods: Vec<(Part<'p, T>, Vec<T>, Vec<T>)>,
    /// For a single likelihood on a matrix that suits it, with room for Hx.
    one_pass: Option<(RoundTrip<'p>, Vec<T>)>,
    /// Each other term, and its slope on x > 0.
    others: Vec<(Part<'p, T>, Vec<T>)>,
    /// Hᵀa + c
    costs: Vec<T>,
    radius: Option<f64>,
    x: Vec<T>,
    /// Hᵀ(y/Hx)
    demand: Vec<T>,
    buffer: Vec<T>,
}

/// The slope of `ramp` on t ≥ 0, if it is linear there.
fn slope_on_positives<T: Real>(ramp: &Ramp, length: usize) -> Option<Vec<T>> {
    let is_linear = |i| {
        let is_flat = ramp.low.at(i) == ramp.high.at(i);
        is_flat
            || (ramp.centre.at(i) == 0.0
                && ramp.compliance.at(i) == 0.0
                && ramp.high.at(i).is_finite())
    };
    (0..length).all(is_linear).then(|| ramp.high.to_vec(length))
}

/// The sums of the rows of H, unless it tells of a negative entry.
fn row_sums<T: Real>(part: Part<T>, dimension: usize) -> Result<Option<Vec<T>>> {
    let ones = vec![T::from_f64(1.0); dimension];
    let [mut sums, mut sizes] = [(); 2].map(|()| memory::zeros(part.length));
    part.apply(&ones, &mut sums)?;
    match part.operator.and_then(|operator| operator.as_magnitudes()) {
        Some(magnitudes) => magnitudes.apply_magnitudes(Power::First, &ones, &mut sizes)?,
        None => array::assign(&mut sizes, [&sums], |[sum]| sum.abs()),
    }
    Ok((array::distance(&sums, &sizes) <= T::EPSILON.sqrt() * array::norm(&sizes)).then_some(sums))
}

impl<'p, T: Real> Em<'p, T> {
    pub fn start(structure: &Structure<'p, T>, start: &[T]) -> Started<'p, T> {
        let (mut likelihoods, mut others, mut radius) = (Vec::new(), Vec::new(), None);
        let (mut costs, mut buffer) = (structure.zeros(), structure.zeros());
        for &part in &structure.parts {
            let unfit = || {
                structure.refuse(part, "is not a Poisson likelihood, a simplex, or linear on x ≥ 0")
            };
            let mut own = structure.zeros();
            match part.form() {
                Some(Form::LogLinear { counts, slopes }) => {
                    let Some(sums) = row_sums(part, start.len())? else {
                        return Err(structure.refuse(part, "has an operator with negative entries"));
                    };
                    let is_impossible = |&i: &usize| sums[i] == T::default() && counts.at(i) > 0.0;
                    if let Some(i) = (0..part.length).find(is_impossible) {
                        let label = structure.label(part);
                        let reason = format!("{label} is infinite everywhere: row {i} is zero");
                        return Err(Error::invalid("objective", reason).into());
                    }
                    array::add(
                        &mut costs,
                        1.0,
                        part.pulled_back(&slopes.to_vec(part.length), &mut buffer)?,
                    );
                    likelihoods.push((
                        part,
                        counts.to_vec(part.length),
                        memory::zeros(part.length),
                    ));
                    continue;
                }
                _ if part.is_composed() => return Err(unfit()),
                Some(Form::Simplex { radius: given }) if radius.is_none() => radius = Some(given),
                Some(Form::Ramps(ramps)) => {
                    for ramp in &ramps {
                        array::add(
                            &mut own,
                            1.0,
                            &slope_on_positives(ramp, start.len()).ok_or_else(unfit)?,
                        );
                    }
                }
                _ => return Err(unfit()),
            }
            array::add(&mut costs, 1.0, &own);
            others.push((part, own));
        }
        if likelihoods.is_empty() {
            return Err(Refusal::Unfit("no term is a Poisson likelihood".into()));
        }
        if radius.is_none() && costs.iter().any(|&cost| cost < T::default()) {
            return Err(Refusal::Unfit("the linear terms must not fall as x grows".into()));
        }
        let mut x = start.to_vec();
        if array::max_norm(start) == 0.0 {
            let total: f64 =
                likelihoods.iter().map(|(_, counts, _)| array::sum([counts], |[y]| y)).sum();
            let level = radius
                .map_or(total / array::sum([&costs], |[c]| c), |radius| radius / x.len() as f64);
            x.fill(T::from_f64(if level.is_normal() { level } else { 1.0 }));
        } else if let Some(i) = start.iter().position(|&entry| entry < T::default()) {
            return Err(Error::invalid(
                "x0",
                format!("em needs entries of at least 0, but entry {i} is {:?}", start[i]),
            )
            .into());
        }
        let one_pass = match likelihoods[..] {
            [(part, ..)] => part.round_trip().map(|pass| (pass, memory::zeros(part.length))),
            _ => None,
        };
        Ok(Box::new(Self {
            likelihoods,
            one_pass,
            others,
            costs,
            radius,
            x,
            demand: structure.zeros(),
            buffer,
        }))
    }

    fn measure_demand(&mut self) -> Result<()> {
        let ratio = |y: f64, mean: f64| if mean > 0.0 { y / mean } else { 0.0 };
        if let (Some((pass, means)), [(_, counts, ratios)]) =
            (&mut self.one_pass, &mut self.likelihoods[..])
        {
            let divide = |first: usize, means: &[f64], ratios: &mut [f64]| {
                for ((out, y), &mean) in ratios.iter_mut().zip(&counts[first..]).zip(means) {
                    *out = ratio(y.to_f64(), mean);
                }
            };
            pass.run(&self.x, &divide, [means, ratios, &mut self.demand]);
            return Ok(());
        }
        for (part, counts, ratios) in &mut self.likelihoods {
            part.apply(&self.x, ratios)?;
            array::update(ratios, [counts], move |mean, [y]| ratio(y, mean));
        }
        let pairs = self.likelihoods.iter().map(|(part, _, ratios)| (*part, ratios.as_slice()));
        Part::sum_adjoints(pairs, &mut self.demand, &mut self.buffer)
    }

    /// The λ at which the next point sums to `radius`. The inverse of that sum is concave in λ, so
    /// Newton's method climbs to it from any λ at which the sum is too large.
    fn multiplier(&self, radius: f64) -> f64 {
        let [x, demand, costs] = [&self.x, &self.demand, &self.costs].map(Vec::as_slice);
        let least = |i: usize| (x[i] * demand[i]).to_f64() / radius - costs[i].to_f64();
        let mut multiplier = (0..x.len()).map(least).fold(f64::NEG_INFINITY, f64::max);
        for _ in 0..100 {
            let [sum, slope] = array::sweep([x, demand, costs], [], move |[x, d, c], []| {
                let next = x * d / (c + multiplier);
                if x * d > 0.0 { [next, next / (c + multiplier)] } else { [0.0; 2] }
            });
            let rise = sum * (sum - radius) / (radius * slope);
            if rise.is_nan() || sum - radius <= 4.0 * f64::EPSILON * radius {
                break;
            }
            multiplier += rise;
        }
        multiplier
    }

    /// An entry that no count needs, but whose cost is the lowest, takes the mass that is left.
    fn place_remainder(&mut self, radius: f64, multiplier: f64) {
        if let Some(i) = self.costs.iter().position(|cost| cost.to_f64() + multiplier <= 0.0) {
            let remainder = radius - array::sum([&self.x], |[x]| x);
            self.x[i] = T::from_f64(self.x[i].to_f64() + remainder.max(0.0));
        }
    }
}

impl<T: Real> Iteration<T> for Em<'_, T> {
    fn step(&mut self, _: &Watch) -> Result<Step> {
        self.measure_demand()?;
        let multiplier = self.radius.map_or(0.0, |radius| self.multiplier(radius));
        array::update(&mut self.x, [&self.demand, &self.costs], move |x, [demand, cost]| {
            if x * demand > 0.0 { x * demand / (cost + multiplier) } else { 0.0 }
        });
        if let Some(radius) = self.radius {
            self.place_remainder(radius, multiplier);
        }
        // Subnormal numbers are slow, and entries that should vanish head for them.
        let least = T::EPSILON.powi(4) * array::max_norm(&self.x);
        array::update(&mut self.x, [], move |x, []| if x < least { 0.0 } else { x });
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x);
        self.measure_demand()?;
        // One constraint takes what the other terms leave.
        array::update(&mut self.demand, [&self.costs], |demand, [cost]| demand - cost);
        let bounds = self.others.iter().map(|(part, _)| part).filter(|part| part.has_domain());
        let bound = bounds.max_by_key(|part| part.properties.coercive).map(|part| part.index);
        for (part, slopes) in &self.others {
            let share = f64::from(bound == Some(part.index));
            array::assign(candidate.dual(*part), [slopes, &self.demand], move |[slope, rest]| {
                slope + share * rest
            });
        }
        Ok(())
    }
}
