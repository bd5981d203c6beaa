//! What is known of the records' fields before anything runs.

use std::cell::RefCell;
use std::rc::Rc;

use rainband_core::Text;
use rainband_yaml::{Place, unknown};

use crate::field::Path;
use crate::syntax::{Checked, Setting};

/// The fields that every record has.
#[derive(Clone, Debug)]
pub(crate) struct Fields {
    pub names: Vec<Text>,
    /// Whether a record may have others, as when it comes from JSON.
    pub is_open: bool,
    /// If those others are the columns of CSV files: where to note the ones that are asked for.
    pub headers: Vec<Columns>,
    /// Those of the `names` that are text only because nothing has given them a type.
    pub untyped: Vec<Text>,
}

/// The columns that the steps and sinks name, of one source of CSV.
pub(crate) type Columns = Rc<RefCell<Vec<Text>>>;

impl Fields {
    pub(crate) const UNKNOWN: Self = Self {
        names: Vec::new(),
        is_open: true,
        headers: Vec::new(),
        untyped: Vec::new(),
    };

    pub(crate) fn exactly(names: impl IntoIterator<Item: Into<Text>>) -> Self {
        Self {
            is_open: false,
            ..Self::UNKNOWN
        }
        .with(names)
    }

    pub(crate) fn with(mut self, names: impl IntoIterator<Item: Into<Text>>) -> Self {
        for name in names.into_iter().map(Into::into) {
            self.untyped.retain(|other| *other != name);
            if !self.has(&name) {
                self.names.push(name);
            }
        }
        self
    }

    pub(crate) fn without(mut self, names: &[Text]) -> Self {
        self.names.retain(|name| !names.contains(name));
        self
    }

    /// Of records that have these fields or the other's.
    pub(crate) fn or(mut self, other: &Self) -> Self {
        let is_same =
            self.names.len() == other.names.len() && self.names.iter().all(|name| other.has(name));
        match self.headers.is_empty() || other.headers.is_empty() {
            true => self.headers.clear(),
            false => self.headers.extend(other.headers.iter().cloned()),
        }
        self.untyped.retain(|name| other.is_untyped(name));
        self.is_open |= other.is_open || !is_same;
        self.names.retain(|name| other.has(name));
        self
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| *known == name)
    }

    /// Whether a field is a cell of CSV or a group of a pattern, as it was read.
    pub(crate) fn is_untyped(&self, name: &str) -> bool {
        self.untyped.iter().any(|known| *known == name)
            || !self.headers.is_empty() && !self.has(name)
    }

    /// For where a field is named only as a whole, since with a dot it would silently be another.
    pub(crate) fn allow_whole(&self, name: &str, place: Place, remedy: &str) -> Checked<()> {
        match name.contains('.') && !self.has(name) && self.headers.is_empty() {
            true => Err(place.mistake(format_args!(
                "here a dot does not lead into an object; {remedy}"
            ))),
            false => self.allow(name, place),
        }
    }

    /// Checks that a record can have this field.
    pub(crate) fn allow(&self, name: &str, place: Place) -> Checked<()> {
        for header in self.headers.iter().filter(|_| !self.has(name)) {
            if !header.borrow().iter().any(|column| *column == name) {
                header.borrow_mut().push(name.into());
            }
        }
        match self.is_open || self.has(name) {
            true => Ok(()),
            false => Err(place.mistake(unknown("field", name, &self.names))),
        }
    }

    pub(crate) fn path(&self, path: &Setting<Path>) -> Checked<Path> {
        self.allow(self.own(path), path.place)
            .map(|()| path.value.clone())
    }

    /// The record's own field that a path is, or starts at.
    pub(super) fn own<'a>(&self, path: &'a Path) -> &'a Text {
        // A cell is text, with nothing inside, unless it has been given a type.
        let is_column = self
            .headers
            .iter()
            .any(|header| !header.borrow().contains(path.root()));
        if self.has(&path.name) || is_column && !self.has(path.root()) {
            &path.name
        } else {
            path.root()
        }
    }
}
