//! Anderson's acceleration of s ← Ts, of type II (Walker and Ni, 2011), with two safeguards.
//!
//! A point whose residual turns out much larger than the last is given up for the plain step. And the
//! nth jump is at most a constant over n², so the jumps have a finite sum: an averaged T then
//! converges as it would without them.

use fenchel_kernels::{Real, array, memory};

use crate::parts::SmallSystem;

/// The bound on the first jump, in first residuals.
const LONGEST_JUMP: f64 = 1e10;
/// A jump may raise the residual by this factor: many that do still pay off in the next steps.
const SLACK: f64 = 2.0;
const DAMPING: f64 = 1e-8;
/// The penalty on a jump's squared length, without which a steady drift would send it anywhere.
const DRIFT_PENALTY: f64 = 1e-12;

/// Safeguarded acceleration of a fixed-point iteration s ← Ts.
pub struct Anderson<T> {
    /// Ts, which the caller writes, and then the next s.
    pub state: Vec<T>,
    /// The s that T was applied to.
    input: Vec<T>,
    /// The last accepted Ts, and Ts − s.
    output: Vec<T>,
    residual: Vec<T>,
    /// Differences between successive outputs, and between successive residuals.
    history: Vec<[Vec<T>; 2]>,
    gram: SmallSystem,
    coefficients: Vec<f64>,
    /// States seen since the last reset.
    seen: usize,
    /// The last residual's norm, if `input` is a jump that must not do worse.
    bar: Option<f64>,
    allowance: Option<f64>,
    jumps: usize,
    /// ‖Ts − s‖ at the last accepted s.
    pub size: Option<f64>,
}

impl<T: Real> Anderson<T> {
    /// Remembers `memory` steps of a state of this `length`.
    pub fn new(memory: usize, length: usize) -> Self {
        let vector = || memory::zeros(length);
        Self {
            state: vector(),
            input: vector(),
            output: vector(),
            residual: vector(),
            history: (0..memory).map(|_| [vector(), vector()]).collect(),
            gram: SmallSystem::new(memory),
            coefficients: vec![0.0; memory],
            seen: 0,
            bar: None,
            allowance: None,
            jumps: 0,
            size: None,
        }
    }

    /// Forgets the past, as when T has changed.
    pub fn reset(&mut self) {
        (self.seen, self.bar) = (0, None);
    }

    /// Turns [`Self::state`] from Ts into the next s. Says whether that changed it.
    pub fn advance(&mut self) -> bool {
        let is_changed = self.seen > 0 && self.extrapolate();
        self.seen += 1;
        array::copy(&mut self.input, &self.state);
        is_changed
    }

    /// Whether the last s was a jump.
    pub fn has_jumped(&self) -> bool {
        self.bar.is_some()
    }

    /// If the last s was a jump, replaces `s` by the plain step, and says so.
    pub fn undo(&mut self, s: &mut [T]) -> bool {
        let has_jumped = self.has_jumped();
        if has_jumped {
            array::copy(s, &self.output);
            self.reset();
        }
        has_jumped
    }

    fn extrapolate(&mut self) -> bool {
        let size = array::distance(&self.state, &self.input);
        if self.bar.is_some_and(|bar| size > SLACK * bar || size.is_nan()) {
            array::copy(&mut self.state, &self.output);
            self.reset();
            return true;
        }
        (self.bar, self.size) = (None, Some(size));
        let (known, memory) = (self.seen - 1, self.history.len());
        let newest = (known + memory - 1) % memory;
        let [outputs, residuals] = &mut self.history[newest];
        let written =
            [&mut self.output, &mut self.residual, outputs, residuals].map(Vec::as_mut_slice);
        array::sweep(
            [&self.state, &self.input],
            written,
            |[new, input], [output, residual, d_output, d_residual]| {
                (*d_output, *d_residual) = (new - *output, (new - input) - *residual);
                (*output, *residual) = (new, new - input);
                []
            },
        );
        let allowance = *self.allowance.get_or_insert(LONGEST_JUMP * size);
        let (history, coefficients) =
            (&self.history[..known.min(memory)], &mut self.coefficients[..known.min(memory)]);
        if history.is_empty() {
            return false;
        }
        let mut lengths = 0.0;
        for (k, [outputs, residuals]) in history.iter().enumerate() {
            let vectors =
                [residuals, &history[newest][1], &self.residual, outputs].map(Vec::as_slice);
            let [entry, product, square] =
                array::sweep(vectors, [], |[a, b, r, d], []| [a * b, a * r, d * d]);
            self.gram.set(
                k,
                newest,
                if k == newest { entry + DRIFT_PENALTY * square } else { entry },
            );
            coefficients[k] = product;
            lengths += square;
        }
        self.gram.solve(coefficients, DAMPING, T::EPSILON);
        let jump = array::norm(coefficients) * lengths.sqrt();
        self.jumps += 1;
        if !(jump > 0.0 && jump <= allowance / (self.jumps as f64).powi(2)) {
            return false;
        }
        for (&coefficient, [outputs, _]) in coefficients.iter().zip(history) {
            array::add(&mut self.state, -coefficient, outputs);
        }
        self.bar = Some(size);
        true
    }
}
