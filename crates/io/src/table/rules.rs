//! What a field may hold, in a table of any format, and what to do if it does not.

use super::columns::Role;
use super::header::Header;
use super::looks::like_amount;
use crate::error::quote;
use crate::number::{is_infinite, is_missing, why_not};
use crate::ratings::IF_WIDE;
use crate::request::{Missing, Request, TargetKind};
use crate::text::to_name;

/// The columns of one file.
pub(crate) struct Rules {
    pub header: Header,
    pub roles: Vec<Role>,
    /// Whether values may be missing. A rating always may.
    allows_gaps: bool,
    not_missing: Vec<String>,
    /// Whether a model has settled the features, so that no option can change them.
    has_model: bool,
    pub blank_rows: BlankRows,
}

/// What becomes of a row such as `,,,`. Predictions must line up with their rows, or say why not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BlankRows {
    Skipped,
    Noted,
    /// It lacks every value, unless only its like follow it.
    Kept,
}

/// How many columns go to each part of the result.
pub(crate) struct Counts {
    pub features: usize,
    pub targets: usize,
    pub labels: usize,
}

impl Rules {
    pub fn new(header: Header, roles: Vec<Role>, request: &Request) -> Self {
        let allows_gaps = request.missing != Missing::Error;
        let has_model = request.features.is_some();
        let is_predicted =
            has_model && request.target_kind == TargetKind::Unused && request.weights.is_none();
        let blank_rows = match (is_predicted, allows_gaps) {
            (false, _) => BlankRows::Skipped,
            (true, false) => BlankRows::Noted,
            (true, true) => BlankRows::Kept,
        };
        let not_missing = request.not_missing.clone();
        Self { header, roles, allows_gaps, not_missing, has_model, blank_rows }
    }

    pub fn counts(&self) -> Counts {
        let count = |test: fn(&&Role) -> bool| self.roles.iter().filter(test).count();
        Counts {
            features: count(|role| matches!(role, Role::Feature(_))),
            targets: count(|role| matches!(role, Role::Target(_) | Role::Class | Role::Rating)),
            labels: count(|role| matches!(role, Role::Id(_) | Role::Category(_))),
        }
    }

    #[inline]
    pub fn is_missing(&self, role: Role, field: &[u8]) -> bool {
        let is_level =
            |text: &String| role.has_levels() && text.as_bytes().eq_ignore_ascii_case(field);
        field.is_empty() || (is_missing(field) && !self.not_missing.iter().any(is_level))
    }

    /// NaN, if the field is missing and may be.
    #[inline]
    pub fn gap(&self, role: Role, field: &[u8]) -> Option<f64> {
        (self.allows_gaps && self.is_missing(role, field)).then_some(f64::NAN)
    }

    /// The id or the level in a field. A missing level is blank.
    #[inline]
    pub fn label<'f>(&self, role: Role, field: &'f [u8]) -> Option<&'f [u8]> {
        let label = if field.is_ascii() { field } else { to_name(field).ok()?.as_bytes() };
        match role {
            Role::Id(_) => (!label.is_empty()).then_some(label),
            _ if self.is_missing(role, label) => self.allows_gaps.then_some(b""),
            _ => Some(label),
        }
    }

    /// Why a column cannot take a field, and the remedy.
    pub fn explain(&self, column: usize, field: &[u8]) -> String {
        let (role, option) = (self.roles[column], self.header.typed(column));
        let mut fault = why_not(field);
        if role.has_levels() && is_missing(field) && !field.is_empty() && !self.has_model {
            fault += &format!(", unless you pass --not-missing {}", quote(field));
        }
        let is_feature = matches!(role, Role::Feature(_) | Role::Category(_));
        match (role, to_name(field)) {
            (Role::Id(_) | Role::Category(_), Err(reason)) => reason,
            (Role::Id(_), _) if self.roles.len() > 3 => format!("the id is blank; {IF_WIDE}"),
            (Role::Id(_), _) => "the id is blank".into(),
            _ if is_missing(field) && self.has_model => {
                format!(
                    "{fault}; pass --missing drop to predict the other rows, or fit with --missing mean"
                )
            }
            _ if is_missing(field) && is_feature => format!(
                "{fault}; pass --missing drop or --missing mean, or leave the column out with --ignore {option}"
            ),
            _ if is_missing(field) => {
                format!("{fault}; pass --missing drop to leave such rows out")
            }
            (Role::Target(_), Ok(text)) if like_amount(text) => {
                format!("{fault}; write it with no unit")
            }
            _ if is_feature && !self.has_model => {
                let category = match is_infinite(field) {
                    true => String::new(),
                    false => format!(" pass --category {option} if these are labels,"),
                };
                format!(
                    "{fault}; correct it,{category} or leave the column out with --ignore {option}"
                )
            }
            (Role::Target(_), _) => {
                format!("{fault}; if the target holds classes, pass --model logistic")
            }
            _ => fault,
        }
    }
}
