//! Includes are merged, so each part remembers its file, for its mistakes.

use std::fmt::Display;
use std::rc::Rc;

use rainband_record::Datum;
use rainband_yaml::{Document, Mistake, Named, Place};

pub(crate) type Setting = InFile<(Place, Datum)>;

/// Something, and the file that it was written in. It dereferences to that thing.
#[derive(Clone)]
pub(crate) struct InFile<T> {
    pub item: T,
    pub file: Rc<Document>,
}

impl<T> InFile<T> {
    pub(crate) fn mistake(&self, place: Place, message: impl Display) -> Mistake {
        self.file.locate(place.mistake(message))
    }

    /// The entries of a `config` in the same file.
    pub(crate) fn settings<'a>(
        &'a self,
        config: &'a Named<Datum>,
    ) -> impl Iterator<Item = (String, Setting)> {
        config
            .iter()
            .map(|(key, value)| (key.value.clone(), self.setting(key.place, value)))
    }

    pub(crate) fn setting(&self, place: Place, value: &Datum) -> Setting {
        InFile {
            item: (place, value.clone()),
            file: self.file.clone(),
        }
    }
}

impl<T> std::ops::Deref for InFile<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}
