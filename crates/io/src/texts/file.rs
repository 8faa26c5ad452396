//! Opens a file of either format, and reads what stands above its rows.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Place, Result};
use crate::libsvm;
use crate::request::{Dialect, Format, Request};
use crate::table::{Selection, Top};
use crate::text::Text;

/// What the first file settles for all.
#[derive(Serialize, Deserialize)]
pub(super) enum Kind {
    Libsvm,
    Table(Selection),
}

/// A file that has been read up to its first row.
pub(crate) struct Opened {
    pub text: Text,
    /// A LIBSVM file has none.
    pub top: Option<Top>,
}

impl Opened {
    /// `None` if the file is blank. It must be of the kind of the `first`, unless it is that.
    pub(super) fn new(
        path: &Path,
        request: &Request,
        first: Option<&Kind>,
    ) -> Result<Option<Self>> {
        let mut text = Text::open(path, request.dialect.encoding)?;
        text.skip_lines(request.dialect.skip_lines)?;
        if text.ended && text.pending.trim_ascii().is_empty() {
            return Ok(None);
        }
        let earlier = match (is_libsvm(&mut text, &request.dialect)?, first) {
            (true, None | Some(Kind::Libsvm)) => {
                return libsvm::check(request).map(|()| Some(Self { text, top: None }));
            }
            (false, None) => None,
            (false, Some(Kind::Table(selection))) => Some(selection),
            _ => return Err(Place::file(path).error("tables and LIBSVM files cannot be mixed")),
        };
        Ok(Top::read(&mut text, request, earlier)?.map(|top| Self { text, top: Some(top) }))
    }

    pub(super) fn kind(&self) -> Kind {
        self.top.as_ref().map_or(Kind::Libsvm, |top| Kind::Table(top.selection.clone()))
    }

    /// What was passed over or assumed.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.top.iter().flat_map(Top::notes)
    }
}

fn is_libsvm(text: &mut Text, dialect: &Dialect) -> Result<bool> {
    Ok(match dialect.format_of(&text.path) {
        Some(format) => format == Format::Libsvm,
        None => libsvm::resembles(text.sample()?),
    })
}
