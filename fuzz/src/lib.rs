//! What the targets share. Whatever the bytes, a reader gives an error or a well-formed result.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fenchel_io::{Data, Dialect, Features, Missing, RatingColumns, Request, Sparse, TargetKind};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    // On this thread alone, an input always takes the same branches.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    tempfile::tempdir().unwrap().keep()
});

/// A file of this name that holds `bytes`.
pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.join(name);
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Reads a data set for predicting, for a regression and for a classifier.
pub fn read_data(path: &Path, target: Option<&str>) {
    for (target_kind, missing) in [
        (TargetKind::Unused, Missing::Error),
        (TargetKind::Numbers, Missing::Error),
        (TargetKind::Classes, Missing::Error),
        (TargetKind::Numbers, Missing::Mean),
        (TargetKind::Classes, Missing::Drop),
    ] {
        let targets = target.into_iter().map(Into::into).collect();
        let request = Request { target_kind, targets, missing, ..Request::default() };
        if let Ok(data) = fenchel_io::read(&[path], &request) {
            check_data(&data, target_kind);
        }
    }
}

/// Reads ratings, and then only their pairs.
pub fn read_ratings(path: &Path) {
    for needs_rating in [true, false] {
        let columns = RatingColumns { needs_rating, ..RatingColumns::default() };
        let Ok(ratings) = fenchel_io::read_ratings(&[path], &Dialect::default(), &columns) else {
            continue;
        };
        assert_eq!(ratings.rows.len(), ratings.columns.len());
        assert_eq!(ratings.values.len(), if needs_rating { ratings.rows.len() } else { 0 });
        assert!(ratings.rows.iter().all(|&user| (user as usize) < ratings.users.len()));
        assert!(ratings.columns.iter().all(|&item| (item as usize) < ratings.items.len()));
        assert!(!ratings.values.iter().any(|value| value.is_infinite()));
    }
}

fn check_data(data: &Data, target_kind: TargetKind) {
    match &data.features {
        Features::Dense { names, values, .. } => {
            assert_eq!(values.len(), data.rows * names.len());
            check_finite(values);
        }
        Features::Sparse { matrix, .. } | Features::Indicators { matrix, .. } => {
            check_sparse(matrix, data.rows)
        }
        Features::Array { columns, array, .. } => {
            assert!(array.rows == data.rows && columns.iter().all(|&at| at < array.columns));
        }
    }
    check_finite(&data.target);
    if target_kind != TargetKind::Unused {
        assert_eq!(data.target.len(), data.rows);
    }
    if target_kind == TargetKind::Classes {
        assert!(data.target.iter().all(|&class| (class as usize) < data.classes.len()));
    }
}

/// Panics unless `matrix` is in compressed rows, so many of them, with increasing indices.
pub fn check_sparse(matrix: &Sparse, rows: usize) {
    let Sparse { values, indices, offsets, columns } = matrix;
    assert_eq!((matrix.rows(), offsets[rows], indices.len()), (rows, values.len(), values.len()));
    assert!(offsets.windows(2).all(|ends| indices[ends[0]..ends[1]].is_sorted_by(|a, b| a < b)));
    assert!(indices.iter().all(|&index| (index as usize) < *columns));
    check_finite(values);
}

/// Panics on NaN or infinity.
pub fn check_finite(values: &[f64]) {
    assert!(values.iter().all(|value| value.is_finite()));
}
