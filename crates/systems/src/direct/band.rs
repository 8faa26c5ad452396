//! Normal matrices of rows that each span a few adjacent columns.

use fenchel_core::Result;
use fenchel_kernels::Stop;
use fenchel_kernels::factor::BandFactor;

use super::Term;
use crate::Cost;

pub(super) struct BandNormal {
    /// The term and the row of each row of the factor.
    origins: Vec<(u32, u32)>,
    weights: Vec<f64>,
    pub factor: BandFactor,
}

/// The greatest distance between two entries of a row, if it is small.
pub(super) fn width<'t, 'p: 't>(terms: impl IntoIterator<Item = &'t Term<'p>>) -> Option<usize> {
    let mut width = 0;
    for term in terms {
        let rows = term.body.as_sparse().filter(|_| !term.is_hessian)?.patterns();
        width = rows.filter_map(|row| Some(row.last()? - row[0])).fold(width, u32::max);
    }
    Some(width as usize).filter(|&width| width <= BandFactor::WIDEST)
}

impl BandNormal {
    pub fn cost(size: usize, terms: &[Term]) -> Option<Cost> {
        let (width, rows) =
            (width(terms)?, terms.iter().map(|term| term.body.rows()).sum::<usize>());
        let factor = rows * (width + 1) * (16 + 2 * width) + 10 * size;
        Some(Cost { setup: 30 * rows, factor, solve: size * (10 + 2 * width) })
    }

    pub fn new(size: usize, terms: &[Term]) -> Self {
        let bodies: Vec<_> = terms.iter().filter_map(|term| term.body.as_sparse()).collect();
        let row = |&(term, i): &(u32, u32)| bodies[term as usize].row(i as usize);
        let all = bodies
            .iter()
            .zip(0..)
            .flat_map(|(body, term)| (0..body.rows() as u32).map(move |i| (term, i)));
        let mut origins: Vec<_> = all.filter(|origin| !row(origin).0.is_empty()).collect();
        origins.sort_by_key(|origin| row(origin).0[0]);
        let mut factor = BandFactor::new(size, width(terms).unwrap_or(0));
        origins.iter().map(row).for_each(|(indices, values)| factor.push(indices, values));
        Self { origins, weights: Vec::new(), factor }
    }

    pub fn factor(&mut self, diagonal: &[f64], terms: &[Term], stop: Stop) -> Result<()> {
        self.weights.clear();
        self.weights.extend(self.origins.iter().map(|&(term, i)| {
            let term = &terms[term as usize];
            term.scale * term.weight(i as usize)
        }));
        Ok(self.factor.factor(diagonal, &self.weights, stop)?)
    }
}
