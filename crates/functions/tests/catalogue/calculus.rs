//! The rules of calculus.

use std::sync::Arc;

use fenchel_core::{Function, Operator, Result};
use fenchel_functions::*;
use fenchel_kernels::Real;

use crate::examples::*;

type Shared<T> = SharedFunction<'static, T>;

/// The sums of neighbouring pairs and, if it is square, their differences: LLᵀ = 2I.
struct Pairs {
    is_square: bool,
}

impl<T: Real> Operator<T> for Pairs {
    fn shape(&self) -> (usize, usize) {
        (LENGTH, if self.is_square { LENGTH } else { 2 * LENGTH })
    }

    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
        let sums = x.chunks(2).map(|pair| pair[0] + pair[1]);
        let entries = sums.chain(x.chunks(2).map(|pair| pair[0] - pair[1]));
        out.iter_mut().zip(entries).for_each(|(out, entry)| *out = entry);
        Ok(())
    }

    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
        let pairs = out.len() / 2;
        for (k, pair) in out.chunks_mut(2).enumerate() {
            let difference = u.get(pairs + k).copied().unwrap_or_default();
            pair.copy_from_slice(&[u[k] + difference, u[k] - difference]);
        }
        Ok(())
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(2.0)
    }
}

/// L0 stays as it is: it jumps where a product leaves rounding in place of a zero.
fn framed<T: Real>(f: Shared<T>, is_square: bool) -> Result<Shared<T>> {
    if f.name() == "L0" { Ok(f) } else { f.after_frame(Arc::new(Pairs { is_square })) }
}

/// The separable functions, and some that cannot absorb a factor or a shift.
fn subjects<T: Real>() -> Result<Vec<Shared<T>>> {
    let others = vec![
        L2.shared(),
        LInf.shared(),
        L1Ball::new(1.5)?.shared(),
        Simplex::new(1.0)?.shared(),
        HalfSpace::new(fenchel_kernels::array::converted::<f64, T>(&offsets()), 0.5)?.shared(),
    ];
    Ok([all()?, others].concat())
}

fn assert_rule_conforms<T: Real>(rule: impl Fn(Shared<T>) -> Result<Shared<T>>) -> Result<()> {
    assert_conform(&subjects()?.into_iter().map(rule).collect::<Result<Vec<_>>>()?, 1);
    Ok(())
}

/// A test of each rule on every subject, in both precisions.
macro_rules! conforming {
    ($($name:ident: $rule:expr;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn in_f64() -> Result<()> {
                assert_rule_conforms::<f64>($rule)
            }

            #[test]
            fn in_f32() -> Result<()> {
                assert_rule_conforms::<f32>($rule)
            }
        }
    )+};
}

conforming! {
    scaling_conforms: |f| f.scaled(0.3);
    tiny_factors_conform: |f| f.scaled(1e-12);
    huge_factors_conform: |f| f.scaled(1e12);
    a_factor_of_zero_conforms: |f| f.scaled(0.0);
    shifts_conform: |f| f.shifted(offsets())?.scaled(2.5)?.shifted(0.1);
    precomposition_conforms: |f| f.precomposed(-0.7)?.scaled(3.0)?.shifted(offsets());
    stretching_conforms: |f| f.precomposed(3.0);
    constants_conform: |f| f.plus_constant(-2.5);
    linear_terms_conform: |f| f.plus_linear(vec![0.9, -0.2, 2.1, 0.0, -1.7, 0.3]);
    squared_distances_conform: |f| f.plus_squared_distance(0.7, offsets());
    envelopes_conform: |f| f.moreau_envelope(0.5);
    square_frames_conform: |f| framed(f, true);
    wide_frames_conform: |f| framed(f, false);
    conjugates_conform: |f| if f.properties().convex { f.conjugated() } else { Ok(f) };
    smooth_conjugates_conform: |f| match f.properties().convex {
        true => f.plus_squared_distance(2.0, 0.1)?.conjugated(),
        false => Ok(f),
    };
    sums_with_a_kink_conform: |f| {
        Ok(SeparableSum::new(10, [(L1::new().shared(), 8..10), (f, 1..7)])?.shared())
    };
    sums_with_a_square_conform: |f| {
        Ok(SeparableSum::new(8, [(SquaredL2::new(1.0)?.shared(), 0..2), (f, 2..8)])?.shared())
    };
}

#[test]
fn values_follow_the_rules() -> Result<()> {
    let (f, x) = (|| L2.shared(), [3.0, 4.0]);
    let frame = f().after_frame(Arc::new(Pairs { is_square: true }))?;
    let sum = SeparableSum::new(5, [(f(), 3..5), (L1::new().shared(), 0..2)])?;
    let cases = [
        (f().scaled(2.0)?.value(&x)?, 10.0),
        (f().shifted(vec![3.0, 1.0])?.value(&x)?, 3.0),
        (f().shifted(vec![0.0, 8.0])?.precomposed(2.0)?.value(&x)?, 6.0),
        (f().plus_linear(vec![1.0, -1.0])?.value(&x)?, 4.0),
        (f().plus_squared_distance(4.0, 3.0)?.value(&x)?, 7.0),
        (SquaredL2::new(1.0)?.conjugated()?.value(&x)?, 19.5),
        (frame.value(&[3.0, 4.0, 0.0, 0.0, 0.0, 0.0])?, 50f64.sqrt()),
        (sum.value(&[1.0, -2.0, 100.0, 3.0, 4.0])?, 8.0),
    ];
    cases.into_iter().for_each(|(found, expected)| assert_close(&[found], &[expected], 1e-15));
    Ok(())
}

#[test]
fn the_envelope_of_the_absolute_value_is_hubers() -> Result<()> {
    let envelope = L1::new().moreau_envelope(0.5)?;
    assert_close(&[envelope.value(&[0.2])?, envelope.value(&[2.0])?], &[0.04, 1.75], 1e-15);
    assert_close(&gradient(&envelope, &[0.2, 2.0]), &[0.4, 1.0], 1e-15);
    Ok(())
}

#[test]
fn moreaus_identity_holds() -> Result<()> {
    let (v, step) = ([3.0, -0.4, 1.2, -2.5, 0.05, 0.8], 0.6);
    for f in convex::<f64>()? {
        let dual = prox(&f.clone().conjugated()?, &v.map(|v| v / step), 1.0 / step);
        let sum: Vec<f64> =
            prox(&f, &v, step).iter().zip(dual).map(|(p, u)| p + step * u).collect();
        assert_close(&sum, &v, 1e-13);
    }
    Ok(())
}

#[test]
fn extreme_factors_lose_no_digits() -> Result<()> {
    let v = [3.0, -0.4, 1.2, -2.5, 0.05, 0.8];
    for f in subjects::<f64>()? {
        for factor in [1e-12, 1e12] {
            let scaled = f.clone().scaled(factor)?;
            assert_close(&prox(&scaled, &v, 0.6 / factor), &prox(&f, &v, 0.6), 1e-13);
        }
    }
    Ok(())
}

#[test]
fn a_factor_of_zero_keeps_only_the_domain() -> Result<()> {
    assert_eq!(prox(&L1::new().scaled(0.0)?, &[0.5, -2.0], 1.0), [0.5, -2.0]);
    assert_eq!(Calculus::<f64>::scaled(Hinge::new(labels())?, 0.0)?.dimension(), Some(LENGTH));
    let orthant = LogBarrier::new().shifted(1.0)?.scaled(0.0)?;
    assert_eq!(prox(&orthant, &[3.0, -2.0], 1.0), [3.0, 1.0]);
    assert_eq!([orthant.value(&[1.0])?, orthant.value(&[0.5])?], [0.0, f64::INFINITY]);
    assert!(orthant.as_conjugate().is_some());
    assert_conform::<f64>(
        &[Entropy::new().after_frame(Arc::new(Pairs { is_square: false }))?.scaled(0.0)?],
        2,
    );
    Ok(())
}

#[test]
fn rules_carry_every_capability() -> Result<()> {
    let capabilities = |f: &Shared<f64>| {
        let smooth = f.as_smooth();
        [
            smooth.is_some(),
            smooth.is_some_and(|f| f.lipschitz().is_some()),
            smooth.is_some_and(|f| f.hessian().is_some()),
            smooth.is_some_and(|f| f.as_curvature().is_some()),
            f.as_subgradient().is_some(),
            f.as_prox().is_some_and(|f| f.as_separable().is_some()),
            f.as_conjugate().is_some(),
            f.as_domain().is_some(),
            f.properties().convex,
            matches!(f.form(LENGTH), Some(fenchel_core::Form::Ramps(_))),
        ]
    };
    for f in all()? {
        let moved = f.clone().precomposed(2.0)?.scaled(3.0)?.shifted(1.0)?;
        let tilted = moved.plus_linear(1.0)?.plus_squared_distance(1.0, 0.0)?;
        let derived = SeparableSum::new(LENGTH, [(tilted, 0..LENGTH)])?.shared();
        assert_eq!(capabilities(&derived), capabilities(&f), "{}", f.name());
    }
    Ok(())
}
