//! How far the objective has yet to fall, from how it has fallen. It only times the proofs.

/// The iterations and the objective at the last three checks.
#[derive(Default)]
pub struct Forecast(Vec<(f64, f64)>);

impl Forecast {
    pub fn record(&mut self, iterations: usize, objective: f64) {
        self.0.drain(..self.0.len().saturating_sub(2));
        self.0.push((iterations as f64, objective));
    }

    /// The excess and its power, for an excess that goes as a negative power of the iterations.
    pub fn excess(&self) -> (f64, f64) {
        let [(k0, f0), (k1, f1), (k2, f2)] = self.0[..] else {
            return (f64::INFINITY, 3.0);
        };
        let ratio =
            |power: f64| ((k2 / k0).powf(power) - 1.0) / ((k2 / k1).powf(power) - 1.0) - 1.0;
        let seen = ((f0 - f1) / (f1 - f2)).abs();
        let power = (3..12).map(|k| 0.5 * f64::from(k)).find(|&power| ratio(power) >= seen);
        let power = power.unwrap_or(6.0);
        ((f1 - f2).abs() / ((k2 / k1).powf(power) - 1.0), power)
    }
}
