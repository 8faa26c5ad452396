//! Lines a model up with named columns that are already in memory.

use std::collections::HashMap;

use crate::error::{Error, Result, quote, quote_all};
use crate::table::fold;

/// The position among `columns` of each of `wanted`, by the rule for tables: exactly that name
/// or, failing that, that name but for letter case, spaces and underscores.
pub fn find_columns(columns: &[String], wanted: &[String]) -> Result<Vec<usize>> {
    let by_name = |spell: fn(&str) -> String| {
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, name) in columns.iter().enumerate() {
            positions.entry(spell(name)).or_default().push(position);
        }
        positions
    };
    let (exact, folded) = (by_name(str::to_owned), by_name(fold));
    let mut is_taken = vec![false; columns.len()];
    let find = |name: &String| {
        let fault = match exact.get(name).or_else(|| folded.get(&fold(name))).map(Vec::as_slice) {
            Some(&[only]) if !std::mem::replace(&mut is_taken[only], true) => return Ok(only),
            Some([_, _, ..]) => "several columns are called",
            _ => "there is no column",
        };
        let (name, columns) = (quote(name), quote_all(columns));
        Err(Error::Usage(format!("{fault} {name}; the columns are {columns}")))
    };
    wanted.iter().map(find).collect()
}
