//! Newton's method on a face of the penalty, with a Cholesky factor that follows the face.
//!
//! A step that would cross kinks stops at them, and the rest of the face is solved again. This is
//! the active-set method of Lawson and Hanson (1974), dropping many coordinates at a time.

use fenchel_core::{Interval, Piece, Watch};
use fenchel_kernels::vector::dot;
use fenchel_kernels::{Cholesky, FactorError, Square};

use super::subproblem::Subproblem;

/// Added to the diagonal, relative to it. Along a direction that the data cannot see, the step
/// then runs to the nearest kink, which is what reduces a support beyond the rank.
const LEAST_DAMPING: f64 = 1e-13;

/// Along a path the penalty's curvature falls. A factor with this much too much still gives safe
/// steps that gain more than a digit each.
const CURVATURE_SLACK: f64 = 1.25;

#[derive(Default)]
pub struct FaceNewton {
    factor: Cholesky,
    /// The position behind each row of the factor, and its piece of the penalty.
    rows: Vec<(usize, Piece)>,
    extra_damping: f64,
}

impl FaceNewton {
    pub fn is_warm(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Follows a renumbering that keeps the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        let gone: Vec<usize> = (0..self.rows.len())
            .filter(|&i| kept.binary_search(&self.rows[i].0).is_err())
            .collect();
        self.remove(&gone);
        self.rows.iter_mut().for_each(|(k, _)| *k = kept.partition_point(|kept| kept < k));
    }

    /// The rows of the factor that are not on `face`, or whose curvature no longer fits there.
    fn stale_rows(&self, face: &[Option<Piece>]) -> Vec<usize> {
        let is_current = |&(k, piece): &(usize, Piece)| {
            face[k].is_some_and(|now| {
                (now.curvature..=CURVATURE_SLACK * now.curvature).contains(&piece.curvature)
            })
        };
        (0..self.rows.len()).filter(|&i| !is_current(&self.rows[i])).collect()
    }

    /// The work of deleting rows by an update, and of factoring again all that follow the first.
    fn removal_work(&self, rows: &[usize]) -> (usize, usize) {
        let Some(&first) = rows.first() else {
            return (0, 0);
        };
        let kept = self.rows.len() - rows.len();
        ((2 + rows.len() / 2) * (kept - first).pow(2), factor_work(first, kept))
    }

    /// An estimate for [`Self::solve`] in a model of `size` positions and rank at most `rank`.
    pub fn work(&self, face: &[(usize, Piece)], size: usize, rank: usize) -> usize {
        let stale = self.stale_rows(&by_position(face, size));
        let (update, refactor) = self.removal_work(&stale);
        // A flat direction may take solves of its own to remove, but then sweeps would take far longer.
        let solves = 1 + 3 * flat_count(face).saturating_sub(rank).min(16);
        update.min(refactor)
            + factor_work(self.rows.len() - stale.len(), face.len())
            + face.len() * (solves * face.len() + size)
    }

    /// Deletes the increasing `rows`, and perhaps all that follow the first.
    fn remove(&mut self, rows: &[usize]) {
        let (update, refactor) = self.removal_work(rows);
        if update > refactor || self.factor.remove(rows).is_err() {
            self.factor.truncate(rows[0]);
        }
        delete(&mut self.rows, rows);
        self.rows.truncate(self.factor.size());
    }

    /// An entry of the matrix that is factored.
    fn entry(&self, hessian: &Square, i: usize, j: usize) -> f64 {
        let ((a, piece), (b, _)) = (self.rows[i], self.rows[j]);
        let entry = hessian.column(a)[b];
        if i == j {
            entry * (1.0 + LEAST_DAMPING + self.extra_damping) + piece.curvature
        } else {
            entry
        }
    }

    /// Factors the rows that are not yet in the factor.
    fn complete(&mut self, hessian: &Square, watch: &Watch) -> bool {
        let mut factor = std::mem::take(&mut self.factor);
        let done = loop {
            let row = |i: usize, out: &mut [f64]| {
                out.iter_mut().enumerate().for_each(|(j, out)| *out = self.entry(hessian, i, j))
            };
            match factor.extend(self.rows.len(), row, &|| watch.should_stop()) {
                Ok(()) => break true,
                Err(FactorError::Indefinite) if self.extra_damping < 1.0 => {
                    self.extra_damping = 30.0 * (self.extra_damping + LEAST_DAMPING);
                    factor.truncate(0);
                }
                Err(_) => break false,
            }
        };
        self.rows.truncate(factor.size());
        self.factor = factor;
        done
    }

    /// Makes the rows those of `face`, keeping as much of the factor as possible.
    fn adopt(&mut self, hessian: &Square, face: &[(usize, Piece)], point: &[f64]) {
        let mut pieces = by_position(face, hessian.size());
        self.remove(&self.stale_rows(&pieces));
        for (k, piece) in &mut self.rows {
            *piece = Piece { curvature: piece.curvature, ..pieces[*k].take().unwrap_or(*piece) };
        }
        // Small coefficients go last: they are the likeliest to leave, and late rows leave cheaply.
        let mut entering: Vec<_> = face
            .iter()
            .filter(|(k, _)| pieces[*k].is_some())
            .map(|&(k, piece)| (point[k].powi(2) * hessian.column(k)[k], (k, piece)))
            .collect();
        entering.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.rows.extend(entering.into_iter().map(|(_, row)| row));
    }

    /// Minimizes over `face` and its boundary, unless the movement left there is only `noise`.
    /// If it gets to the end, returns the movement that damping and stale curvatures have left.
    pub fn solve(
        &mut self,
        hessian: &Square,
        face: Vec<(usize, Piece)>,
        subproblem: &mut Subproblem,
        noise: f64,
        watch: &Watch,
    ) -> Option<f64> {
        let residual_of = |&(k, piece): &(usize, Piece)| -(subproblem.gradient[k] + piece.slope);
        let movement = |row: &(usize, Piece)| {
            residual_of(row) * (residual_of(row) / (hessian.column(row.0)[row.0] + row.1.curvature))
        };
        if face.iter().map(movement).sum::<f64>() <= noise {
            return Some(0.0);
        }
        self.adopt(hessian, &face, &subproblem.point);
        let mut residual: Vec<f64> = self.rows.iter().map(residual_of).collect();
        let mut moved = vec![0.0; hessian.size()];
        let solved = loop {
            if !self.complete(hessian, watch) || watch.should_stop() {
                break None;
            }
            let mut direction = residual.clone();
            self.factor.solve(&mut direction);
            let (length, mut stops) =
                self.search(hessian, &subproblem.point, &direction, &residual);
            stops.sort_by_key(|stop| stop.row);
            let mut next_stop = stops.iter().peekable();
            for (i, (&(k, _), direction)) in self.rows.iter().zip(&direction).enumerate() {
                moved[k] += match next_stop.next_if(|stop| stop.row == i) {
                    Some(stop) => subproblem.move_to(k, stop.bound),
                    None => {
                        subproblem.move_by(k, length * direction);
                        length * direction
                    }
                };
            }
            if stops.is_empty() {
                let left = |(&(k, piece), step): (&(usize, Piece), &f64)| {
                    let diagonal = hessian.column(k)[k];
                    let curvature = subproblem.piece(k).map_or(0.0, |now| now.curvature);
                    let excess = (LEAST_DAMPING + self.extra_damping) * diagonal * step
                        + (piece.curvature - curvature) * moved[k];
                    excess * (excess / (diagonal + curvature))
                };
                break Some(self.rows.iter().zip(&direction).map(left).sum());
            }
            residual.iter_mut().for_each(|residual| *residual *= 1.0 - length);
            for stop in &stops {
                let held_back = (length - stop.length) * direction[stop.row];
                residual.iter_mut().enumerate().for_each(|(i, residual)| {
                    *residual += held_back * self.entry(hessian, stop.row, i)
                });
            }
            let stopped: Vec<usize> = stops.iter().map(|stop| stop.row).collect();
            let mut rows = self.rows.clone();
            self.remove(&stopped);
            delete(&mut rows, &stopped);
            delete(&mut residual, &stopped);
            self.rows = rows;
        };
        hessian.add_product(&moved, &mut subproblem.gradient);
        solved
    }

    /// A good length for the step along `direction` in which each coordinate halts at its kink,
    /// and the coordinates that do.
    fn search(
        &self,
        hessian: &Square,
        point: &[f64],
        direction: &[f64],
        residual: &[f64],
    ) -> (f64, Vec<Kink>) {
        let kink = |(row, &(k, piece)): (usize, &(usize, Piece))| {
            let target = point[k] + direction[row];
            let bound = piece.span.clamp(target);
            (piece.span.excess(target) >= 0.0).then(|| Kink {
                row,
                bound,
                length: ((bound - point[k]) / direction[row]).min(1.0),
            })
        };
        let mut kinks: Vec<Kink> = self.rows.iter().enumerate().filter_map(kink).collect();
        kinks.sort_by(|a, b| a.length.total_cmp(&b.length));

        // The Hessian maps the direction to the residual, so only the halted block is needed.
        let slope = dot(residual, direction);
        let change = |length: f64, halted: &[Kink]| {
            let held_back = |kink: &Kink| (length - kink.length) * direction[kink.row];
            let correction = halted.iter().map(|a| {
                let coupling: f64 =
                    halted.iter().map(|b| self.entry(hessian, a.row, b.row) * held_back(b)).sum();
                held_back(a) * ((1.0 - length) * residual[a.row] + 0.5 * coupling)
            });
            length * (0.5 * length - 1.0) * slope + correction.sum::<f64>()
        };
        let (mut length, mut halted, mut lowest, mut count) = (1.0, 0, f64::INFINITY, 1);
        while halted < kinks.len() || (length < 1.0 && count > kinks.len()) {
            let trial = kinks.get(count - 1).map_or(1.0, |kink| kink.length);
            let passed = kinks.partition_point(|kink| kink.length <= trial);
            let value = change(trial, &kinks[..passed]);
            if halted > 0 && value.partial_cmp(&lowest).is_none_or(|order| order.is_ge()) {
                break;
            }
            (length, halted, lowest, count) = (trial, passed, value, 2 * passed);
        }
        kinks.truncate(halted);
        (length, kinks)
    }
}

/// Where the coordinate of a factor's row meets a kink, and after what share of the step.
struct Kink {
    row: usize,
    bound: f64,
    length: f64,
}

/// The coordinates whose piece has no curvature and ends at a kink.
pub fn flat_count(face: &[(usize, Piece)]) -> usize {
    face.iter().filter(|(_, piece)| piece.curvature == 0.0 && piece.span != Interval::ALL).count()
}

/// The work of growing a factor from `known` rows to `size`.
pub fn factor_work(known: usize, size: usize) -> usize {
    (size.saturating_pow(3) - known.saturating_pow(3)) / 24 + 4 * size * (size - known)
}

fn by_position(face: &[(usize, Piece)], size: usize) -> Vec<Option<Piece>> {
    let mut pieces = vec![None; size];
    face.iter().for_each(|&(k, piece)| pieces[k] = Some(piece));
    pieces
}

/// Deletes the entries at the increasing `places`.
fn delete<T>(entries: &mut Vec<T>, places: &[usize]) {
    let (mut places, mut place) = (places.iter().peekable(), 0..);
    entries.retain(|_| places.next_if_eq(&&place.next().unwrap_or(0)).is_none());
}
