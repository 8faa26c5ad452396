//! A step that meets the strong Wolfe conditions. Near the optimum, where values agree to rounding,
//! the slope alone decides (Hager and Zhang, 2005).

use fenchel_core::Result;

const SUFFICIENT_DECREASE: f64 = 1e-4;
/// A search that still descends at this many times its first step ends there, short of overflow.
const LONGEST: f64 = 1e12;
const MOST_TRIALS: usize = 80;

/// φ and φ′ at a step.
#[derive(Clone, Copy)]
pub struct Trial {
    pub step: f64,
    pub value: f64,
    pub slope: f64,
}

/// Searches from `origin`, whose slope is negative, for a slope of at most `flatness` times its
/// size. Values within `noise` count as equal. The trial returned is the last one evaluated.
pub fn wolfe(
    origin: Trial,
    mut step: f64,
    flatness: f64,
    noise: f64,
    mut evaluate: impl FnMut(f64) -> Result<Trial>,
) -> Result<Option<Trial>> {
    let (mut low, mut high) = (origin, None::<Trial>);
    let longest = LONGEST * step;
    for _ in 0..MOST_TRIALS {
        let trial = evaluate(step)?;
        let ceiling = origin.value + SUFFICIENT_DECREASE * step * origin.slope + noise;
        // An unknown value is NaN, and leaves the decision to the slope.
        let is_too_high = trial.value > ceiling || (trial.value.is_nan() && !origin.value.is_nan());
        let is_too_high = is_too_high || !trial.slope.is_finite();
        let is_endless = trial.slope < 0.0 && step >= longest;
        if !is_too_high && (is_endless || trial.slope.abs() <= flatness * origin.slope.abs()) {
            return Ok(Some(trial));
        }
        let before = low;
        if is_too_high || trial.slope > 0.0 {
            high = Some(trial);
        } else {
            low = trial;
        }
        step = match high {
            None => root(before, low).clamp(2.0 * low.step, 100.0 * low.step),
            Some(high) => {
                let width = high.step - low.step;
                let is_usable = high.value != f64::INFINITY && high.slope > 0.0;
                let guess = if is_usable { root(low, high) } else { low.step + 0.25 * width };
                let margin = if low.step == 0.0 { 1e-3 } else { 0.1 };
                guess.clamp(low.step + margin * width, high.step - 0.1 * width)
            }
        };
        if !step.is_normal() || step == low.step {
            break;
        }
    }
    (low.step > 0.0).then(|| evaluate(low.step)).transpose()
}

/// Where the slope would vanish were it linear, or infinity.
fn root(a: Trial, b: Trial) -> f64 {
    let root = a.step - a.slope * (b.step - a.step) / (b.slope - a.slope);
    if root > a.step { root } else { f64::INFINITY }
}
