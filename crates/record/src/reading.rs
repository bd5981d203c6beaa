//! Makes a record of the entries that a parser gives.
//!
//! Names and values are read straight into their places in the record's allocation. One that was
//! returned would be copied several times, in wider pieces than it was written in, which stalls the
//! processor.

use std::mem::{forget, replace};
use std::sync::Arc;

use rainband_core::Text;

use crate::record::FEW_FIELDS;
use crate::{Datum, Field, Record};

/// Neither a length that the input announces nor one very wide record makes much room in vain.
const MOST_EXPECTED: usize = 256;

/// The entries of one object: a name, then its value, and so on.
pub(crate) trait Entries {
    type Error;

    fn name(&mut self) -> Result<Option<Text>, Self::Error>;
    fn value(&mut self, place: Place<'_>) -> Result<(), Self::Error>;
}

/// A null, which a value is to replace.
pub(crate) struct Place<'a>(&'a mut Datum);

impl Place<'_> {
    /// The value that `read` puts in a place of its own.
    #[inline(always)]
    pub(crate) fn filled<E>(read: impl FnOnce(Place<'_>) -> Result<(), E>) -> Result<Datum, E> {
        let mut value = Datum::Null;
        read(Place(&mut value)).map(|()| value)
    }

    #[inline(always)]
    pub(crate) fn fill(self, value: Datum) {
        overwrite(self.0, value);
    }
}

/// For a blank, which owns nothing. A call to drop it would put the new value on the stack first.
#[inline(always)]
fn overwrite<T>(blank: &mut T, value: T) {
    forget(replace(blank, value));
}

/// It is quickest if there are just as many entries as are `expected`.
#[inline(always)]
pub(crate) fn record<E: Entries>(mut entries: E, expected: usize) -> Result<Record, E::Error> {
    let mut all = widened(&[], expected.min(MOST_EXPECTED));
    let mut places = Arc::get_mut(&mut all).expect("it is new");
    let (mut len, mut may_repeat) = (0, false);
    while let Some(name) = entries.name()? {
        if len == places.len() {
            all = widened(&all, (2 * len).max(8));
            places = Arc::get_mut(&mut all).expect("it is new");
        }
        may_repeat |= len > FEW_FIELDS || places[..len].iter().any(|field| field.0 == name);
        let field = &mut places[len];
        overwrite(&mut field.0, name);
        entries.value(Place(&mut field.1))?;
        len += 1;
    }
    Ok(match len > 2 && len == all.len() && !may_repeat {
        true => Record::of_shared(all),
        false => trimmed(&all[..len], may_repeat),
    })
}

/// These fields, and then blank ones.
#[inline(always)]
fn widened(fields: &[Field], width: usize) -> Arc<[Field]> {
    let blank = || (Text::from(""), Datum::Null);
    (0..width)
        .map(|at| fields.get(at).cloned().unwrap_or_else(blank))
        .collect()
}

fn trimmed(fields: &[Field], may_repeat: bool) -> Record {
    match may_repeat {
        true => fields.iter().cloned().collect(),
        false => Record::of_distinct(fields.iter().cloned()),
    }
}
