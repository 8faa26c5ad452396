//! Applies a saved model to files, whose columns it lines up with its features.

use std::collections::BTreeSet;

use fenchel_core::{Error, Result};
use fenchel_io::{Data, Features, Missing, OwnedMatrix, Request, Schema, is_missing, is_npy};

use super::SavedModel;

const SPARSE: &str = "LIBSVM data or a sparse matrix";

impl SavedModel {
    /// `request`, with what [`read`](fenchel_io::read) needs to find the model's features and
    /// offsets, and to fill gaps with its means if it has any.
    pub fn request(&self, mut request: Request) -> Request {
        let model = self.contents();
        request.features = model.columns();
        request.companions.clone_from(&model.targets);
        request.categories = model.categories.iter().map(|each| each.column.clone()).collect();
        let levels = model.categories.iter().flat_map(|each| &each.levels);
        request.not_missing =
            levels.filter(|level| is_missing(level.as_bytes())).cloned().collect();
        // The training rows' file says nothing of other rows.
        let column = model.offset.as_deref().map(|name| if is_npy(name) { "offset" } else { name });
        request.offset = request.offset.or(column.map(Into::into));
        request.missing = model.means.clone().map_or(request.missing, Missing::Fill);
        if let Schema::Indexed { count, index_base } = model.features {
            request.dialect.index_base.get_or_insert(index_base);
            request.fewest_columns = count;
        }
        request
    }

    /// The [`scores`](Self::scores) of data that were read with its [`request`](Self::request), and
    /// notes on what is new in them.
    pub fn scores_of(&self, data: Data) -> Result<(Vec<f64>, Vec<String>)> {
        let levels: Vec<_> = data.categories.into_iter().map(|category| category.levels).collect();
        let (model, mut notes) = self.contents().with_levels(&levels);
        let (model, offsets) = (Self::try_from(model)?, data.offsets.as_deref());
        let scores = match (data.features, &model.contents().features) {
            (Features::Dense { names, values }, Schema::Named { .. }) => {
                model.scores(&OwnedMatrix::dense(values, data.rows, names.len()).view()?, offsets)
            }
            (Features::Indicators { matrix, .. }, Schema::Named { .. }) => {
                model.scores(&OwnedMatrix::sparse(matrix).view()?, offsets)
            }
            (Features::Array { columns, array, .. }, Schema::Named { .. }) => {
                let column_of = |feature: usize| columns[feature];
                model.check_width(columns.len())?;
                model.scores_by(&OwnedMatrix::array(array).view()?, offsets, &column_of)
            }
            (Features::Sparse { mut matrix, .. }, &Schema::Indexed { count, .. }) => {
                let note = "features past the last that the model saw are given no weight";
                notes.extend((matrix.columns > count).then(|| note.into()));
                // Only the columns with a coefficient matter, however large their indices are.
                let used = model.contents().predictors.iter().flat_map(|p| &p.coefficients.indices);
                let used: Vec<_> = used.copied().collect::<BTreeSet<_>>().into_iter().collect();
                matrix.keep_columns(&used);
                let column_of = |feature| used.partition_point(|&other| other < feature);
                model.scores_by(&OwnedMatrix::sparse(matrix).view()?, offsets, &column_of)
            }
            (Features::Sparse { .. }, _) => Err(mismatch("a table or an array", SPARSE)),
            (Features::Array { .. }, _) => Err(mismatch(SPARSE, "an array")),
            _ => Err(mismatch(SPARSE, "a table")),
        };
        Ok((scores?, notes))
    }
}

fn mismatch(fitted: &str, given: &str) -> Error {
    Error::invalid("model", format!("the model was fitted to {fitted}, but this is {given}"))
}
