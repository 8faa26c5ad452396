use fenchel_core::{Error, Form, Result};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::groups::Groups;
use super::{Norm, norm_function, share_in_ball};
use crate::accuracy::rescaled;
use crate::parameter::nonnegative;

/// Σ w_g‖x_g‖₂ over disjoint groups of entries. Entries in no group are free.
#[derive(Clone, Debug)]
pub struct GroupL2 {
    groups: Groups,
    length: Option<usize>,
    weights: Weights,
    squares: Scratch<Vec<f64>>,
}

#[derive(Clone, Debug)]
enum Weights {
    Shared(f64),
    Each(Vec<f64>),
}

norm_function!(GroupL2);

impl GroupL2 {
    /// Consecutive groups of `size` entries, in a vector whose length is any multiple of it.
    pub fn consecutive(size: usize) -> Result<Self> {
        if size == 0 {
            return Err(Error::invalid("groups", "the size of a group must be at least 1"));
        }
        Ok(Self::unweighted(Groups::Strided { size, stride: 1 }, None))
    }

    /// Norms along `axis` of a row-major array of `shape`.
    pub fn along(shape: &[usize], axis: usize) -> Result<Self> {
        let Some(&size) = shape.get(axis) else {
            return Err(Error::invalid("axis", format!("the shape {shape:?} has no axis {axis}")));
        };
        let length = shape.iter().try_fold(1usize, |length, &side| length.checked_mul(side));
        if length.is_none_or(|length| length == 0) {
            return Err(Error::invalid("shape", format!("{shape:?} is empty or too large")));
        }
        let stride = shape[axis + 1..].iter().product();
        Ok(Self::unweighted(Groups::Strided { size, stride }, length))
    }

    /// Disjoint lists of indices into a vector of `length`.
    pub fn indexed(groups: &[impl AsRef<[usize]>], length: usize) -> Result<Self> {
        Ok(Self::unweighted(Groups::listed(groups, length)?, Some(length)))
    }

    /// Gives each group a finite weight of at least zero.
    pub fn with_weights<'w>(mut self, weights: impl Into<Values<'w>>) -> Result<Self> {
        let weights = nonnegative("weights", weights)?;
        if let Some(given) = weights.length() {
            if let (Groups::Strided { size, .. }, None) = (&self.groups, self.length) {
                self.length = Some(size.saturating_mul(given));
            }
            let count = self.groups.count(self.length.unwrap_or_default());
            if given != count {
                let reason = format!("has {given} entries, but there are {count} groups");
                return Err(Error::invalid("weights", reason));
            }
        }
        let each = || Weights::Each(weights.stored().collect());
        self.weights = weights.common().map_or_else(each, Weights::Shared);
        Ok(self)
    }

    fn unweighted(groups: Groups, length: Option<usize>) -> Self {
        Self { groups, length, weights: Weights::Shared(1.0), squares: Scratch::new() }
    }

    /// Calls `action` with `rule`(norm, weight) for each group of unit·x.
    fn measured<T: Real, X: AsRef<[T]>, R>(
        &self,
        x: X,
        unit: f64,
        rule: impl Fn(f64, f64) -> f64 + Copy + Sync,
        action: impl FnOnce(X, &[f64]) -> R,
    ) -> R {
        self.squares.with_slice(self.groups.count(x.as_ref().len()), |squares| {
            self.groups.measure(x.as_ref(), unit, squares);
            match self.weights {
                Weights::Shared(w) => array::update(squares, [], move |s, []| rule(s.sqrt(), w)),
                Weights::Each(ref w) => {
                    array::update(squares, [w], move |s, [w]| rule(s.sqrt(), w))
                }
            }
            action(x, squares)
        })
    }

    /// Multiplies each group by `factor`(the norm of unit·group, weight). Free entries are like a
    /// group of weight zero.
    fn rescale<T: Real>(
        &self,
        v: &mut [T],
        unit: f64,
        factor: impl Fn(f64, f64) -> f64 + Copy + Sync,
    ) {
        // The gradient of an image or of a volume takes one pass.
        match (&self.groups, &self.weights) {
            (&Groups::Strided { size: 2, stride }, &Weights::Shared(w))
                if v.len() == 2 * stride =>
            {
                rescale_planes::<T, 2>(v, unit, move |norm| factor(norm, w));
            }
            (&Groups::Strided { size: 3, stride }, &Weights::Shared(w))
                if v.len() == 3 * stride =>
            {
                rescale_planes::<T, 3>(v, unit, move |norm| factor(norm, w));
            }
            _ => self.measured(v, unit, factor, |v, factors| {
                self.groups.scale(v, factors, factor(1.0, 0.0));
            }),
        }
    }
}

fn rescale_planes<T: Real, const N: usize>(
    mut v: &mut [T],
    unit: f64,
    factor: impl Fn(f64) -> f64 + Copy + Sync,
) {
    let stride = v.len() / N;
    let planes: [_; N] = std::array::from_fn(|_| v.split_off_mut(..stride).unwrap_or_default());
    array::sweep([], planes, move |[], group| {
        let factor = factor(group.iter().map(|v| (unit * v) * (unit * v)).sum::<f64>().sqrt());
        group.iter_mut().for_each(|v| *v *= factor);
        []
    });
}

impl<T: Real> Norm<T> for GroupL2 {
    fn length(&self) -> Option<usize> {
        self.length
    }

    fn accept(&self, length: usize) -> Result<()> {
        match self.groups {
            Groups::Strided { size, .. } if !length.is_multiple_of(size) => Err(Error::invalid(
                "groups",
                format!("{length} entries do not divide into groups of {size}"),
            )),
            _ => Ok(()),
        }
    }

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(match (&self.groups, &self.weights) {
            (&Groups::Strided { size, stride }, &Weights::Shared(weight))
                if self.length == Some(size * stride) =>
            {
                Form::ColumnNorms { weight, rows: size }
            }
            _ => Form::Radial,
        })
    }

    fn is_definite(&self) -> bool {
        self.groups.cover()
            && match &self.weights {
                Weights::Shared(weight) => *weight > 0.0,
                Weights::Each(weights) => weights.iter().all(|&weight| weight > 0.0),
            }
    }

    fn norm(&self, x: &[T]) -> f64 {
        let total = |_, terms: &[f64]| array::sum([terms], |[term]| term);
        rescaled(x, |unit| self.measured(x, unit, |norm, weight| weight * norm, total))
    }

    fn dual_norm(&self, u: &[T]) -> f64 {
        if !self.groups.hold(u) {
            return f64::INFINITY;
        }
        let ratio = |norm, weight| if norm == 0.0 { 0.0 } else { norm / weight };
        rescaled(u, |unit| self.measured(u, unit, ratio, |_, ratios| array::max_norm(ratios)))
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        let unit = 1.0 / array::max_norm(x).max(f64::MIN_POSITIVE);
        u.copy_from_slice(x);
        self.rescale(u, unit, move |norm, w| if norm > 0.0 { unit * (w / norm) } else { 0.0 });
        self.norm(x)
    }

    fn labels(&self, length: usize) -> Option<Vec<usize>> {
        Some((0..length).map(|i| self.groups.label(i)).collect())
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        self.rescale(v, 1.0 / step, |norm, weight| 1.0 - share_in_ball(norm, weight));
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        self.rescale(u, 1.0, share_in_ball);
        Ok(())
    }
}
