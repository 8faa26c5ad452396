//! The proxes without a closed form and the gaps, to the last digits.

use fenchel_core::{Function, Result};
use fenchel_functions::*;

use crate::examples::*;

fn steps() -> impl Iterator<Item = f64> {
    (-48..=48).map(|k| 10f64.powf(f64::from(k) / 4.0))
}

/// Points of all sizes, and those near a share of the step, where the roots change regime.
fn points(step: f64) -> Vec<f64> {
    let sizes = || (-120..=120).map(|k| 10f64.powf(f64::from(k) / 10.0)).flat_map(|v| [v, -v]);
    let anchors = [0.0, step, -step, -0.5 * step, step.ln(), step * (1.0 + step.ln())];
    anchors.into_iter().flat_map(|anchor| sizes().chain([0.0]).map(move |v| anchor + v)).collect()
}

/// The root of t + step·slope(t) = v must be within a few units of the prox, for a few units of
/// change in the equation's terms. `slope` returns the derivative and the size of its terms.
fn assert_solves(f: &dyn Function<f64>, slope: impl Fn(f64) -> (f64, f64)) {
    const UNITS: f64 = 8.0 * f64::EPSILON;
    for step in steps() {
        let points = points(step);
        for (v, t) in points.iter().zip(prox(f, &points, step)) {
            for side in [-1.0, 1.0] {
                let t = t + side * (UNITS * t.abs() + 1e-300);
                let (slope, size) = slope(t);
                let residual = side * (t - v + step * slope);
                let allowed = UNITS * (v.abs() + step * size);
                assert!(residual >= -allowed, "{} at {v:e}, step {step:e}: {t:e}", f.name());
            }
        }
    }
}

#[test]
fn convex_proxes_are_accurate_to_rounding_at_any_step() -> Result<()> {
    let plain = |slope: f64| (slope, slope.abs());
    assert_solves(&Logistic::new(1.0)?, |t| plain(-1.0 / (1.0 + t.exp())));
    assert_solves(&Logistic::new(-1.0)?, |t| plain(1.0 / (1.0 + (-t).exp())));
    assert_solves(&Entropy::new(), |t| (1.0 + t.max(0.0).ln(), 1.0 + t.abs().ln().abs()));
    assert_solves(&Poisson::new(3.0)?, |t| (1.0 - 3.0 / t, 1.0 + 3.0 / t));
    assert_solves(&LogBarrier::new(), |t| plain(-1.0 / t));
    assert_solves(&Huber::new(0.3)?, |t| plain(t.clamp(-0.3, 0.3)));
    assert_solves(&SquaredHinge::new(1.0)?, |t| (2.0 * (t - 1.0).min(0.0), 2.0));
    for delta in [1e-8, 0.05, 1e8] {
        assert_solves(&Hyperbolic::new(delta)?, |t| plain(t / t.hypot(delta)));
    }
    Ok(())
}

#[test]
fn nonconvex_proxes_beat_a_fine_grid_at_any_step() -> Result<()> {
    // Where each problem stops being convex, and where Cauchy's has a triple root.
    let critical = [0.64, 0.16 * 0.5 * 1.5f64.exp(), 3.0, 2.7];
    for f in nonconvex::<f64>()? {
        for step in steps().step_by(3).chain(critical).chain((1..30).map(|k| 0.2 * f64::from(k))) {
            let points = (0..60).map(|k| (0.05 * f64::from(k)) * (1.0 + step.sqrt()));
            for v in points.chain([1.2 * 3f64.sqrt()]) {
                let cost = |t: f64| f.value(&[t]).unwrap() + (t - v).powi(2) / (2.0 * step);
                let best = cost(prox(&f, &[v], step)[0]);
                let grid = (0..=100).flat_map(|k| [f64::from(k) / 100.0, 0.7f64.powi(k)]);
                let least = grid.map(|share| cost(share * v)).fold(f64::INFINITY, f64::min);
                assert!(best <= least * (1.0 + 1e-12), "{} at {v}, step {step}", f.name());
            }
        }
    }
    Ok(())
}

#[test]
fn gaps_keep_their_digits_near_zero() -> Result<()> {
    // With u the slope at x, the gap at x + h is f″(x)·h²/2, far below the rounding of f(x).
    let (x, h) = ([0.4, 0.6, 0.5, 0.2, 0.3, 0.45], 2f64.powi(-30));
    for f in convex::<f64>()? {
        let Some(second) = f.as_smooth().and_then(|f| f.as_curvature()) else { continue };
        let mut curvatures = [0.0; LENGTH];
        second.curvatures(&x, &mut curvatures)?;
        let gap = f.as_conjugate().unwrap().young_gap(&x.map(|x| x + h), &gradient(&f, &x))?;
        assert_close(&[gap], &[0.5 * h * h * curvatures.iter().sum::<f64>()], 1e-4);
    }
    Ok(())
}

#[test]
fn gaps_hold_where_exponentials_underflow() -> Result<()> {
    let gap =
        |f: &dyn Function<f64>, x, u| f.as_conjugate().unwrap().young_gap(&[x], &[u]).unwrap();
    assert_close(&[gap(&Logistic::new(1.0)?, 1e4, -0.5)], &[5e3 - 2f64.ln()], 1e-14);
    assert_close(&[gap(&Logistic::new(1.0)?, -1e4, 0.0)], &[1e4], 1e-14);
    assert_close(&[gap(&Entropy::new(), 1.0, -1e4)], &[1e4], 1e-14);
    Ok(())
}
