//! Tables of users, items and ratings.
#![no_main]

use fenchel_fuzz::file;
use fenchel_io::{Dialect, RatingColumns, read_ratings};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let paths = [file("ratings.csv", bytes)];
    for needs_rating in [true, false] {
        let columns = RatingColumns { needs_rating, ..RatingColumns::default() };
        let Ok(ratings) = read_ratings(&paths, &Dialect::default(), &columns) else { continue };
        assert_eq!(ratings.rows.len(), ratings.columns.len());
        assert_eq!(ratings.values.len(), if needs_rating { ratings.rows.len() } else { 0 });
        assert!(ratings.rows.iter().all(|&user| (user as usize) < ratings.users.len()));
        assert!(ratings.columns.iter().all(|&item| (item as usize) < ratings.items.len()));
        assert!(!ratings.values.iter().any(|value| value.is_infinite()));
    }
});
