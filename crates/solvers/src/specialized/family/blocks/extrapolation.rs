//! Jumps between sweeps.

use fenchel_kernels::array;

use crate::splitting::Anderson;

pub enum Extrapolation {
    /// For sweeps in a fixed order.
    Anderson(Box<Anderson<f64>>),
    /// Nesterov's, restarted when it points uphill (O'Donoghue, Candès 2015). It bears a random order.
    Momentum {
        /// The last result of a sweep, and the variables that the next started from.
        previous: Vec<f64>,
        input: Vec<f64>,
        /// The jumps since the last restart.
        count: f64,
        /// Whether sweeps differ, so that momentum would also build on their noise.
        is_noisy: bool,
    },
}

impl Extrapolation {
    pub fn momentum(is_noisy: bool) -> Self {
        Self::Momentum { previous: Vec::new(), input: Vec::new(), count: 0.0, is_noisy }
    }

    /// Takes the result of a sweep, which begins with so many `variables`, to the start of the next.
    /// Says whether that is a jump.
    pub fn advance(&mut self, state: &mut Vec<f64>, variables: usize) -> bool {
        match self {
            Self::Anderson(anderson) => {
                std::mem::swap(&mut anderson.state, state);
                anderson.advance();
                std::mem::swap(&mut anderson.state, state);
                anderson.has_jumped()
            }
            Self::Momentum { previous, input, count, is_noisy } => {
                let ascent = |previous: &[f64]| {
                    array::sum(
                        [&input[..], &state[..variables], &previous[..variables]],
                        |[y, x, before]| (y - x) * (x - before),
                    )
                };
                if *count == 0.0 || ascent(previous) > 0.0 {
                    *count = 0.0;
                    previous.clone_from(state);
                }
                let most = if *is_noisy { 1.0 - (4.0 + 0.1 * *count).recip() } else { 1.0 };
                let share = (*count / (*count + 3.0)).min(most);
                for (now, before) in state.iter_mut().zip(previous) {
                    (*now, *before) = (*now + share * (*now - *before), *now);
                }
                state[..variables].clone_into(input);
                *count += 1.0;
                share > 0.0
            }
        }
    }

    /// Goes back to the result of the sweep before the last jump, and forgets the past.
    pub fn undo(&mut self, state: &mut [f64]) {
        match self {
            Self::Anderson(anderson) => _ = anderson.undo(state),
            Self::Momentum { previous, count, .. } => {
                state.copy_from_slice(previous);
                *count = 0.0;
            }
        }
    }
}
