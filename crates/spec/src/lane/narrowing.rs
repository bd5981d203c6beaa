//! A record of one or two fields lies in its batch, which another core reads much faster. So where
//! an operator needs no more, it gets no more.

use std::mem::take;

use rainband_core::{Output, Text};
use rainband_record::Record;

use super::Fields;
use crate::field::Path;

/// How much of a record the operator after a check has a use for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Only its key and its values.
    Named,
    All,
}

pub(super) enum Narrowing {
    One(Text),
    Two(Text, Text),
    Whole,
}

impl Narrowing {
    pub(super) fn new<'a>(needs: Needs, named: impl Iterator<Item = &'a Path> + Clone) -> Self {
        let leads_inside = |path: &Path| *path.root() != path.name;
        if needs == Needs::All || named.clone().any(leads_inside) {
            return Self::Whole;
        }
        match &Fields::exactly(named.map(|path| path.name.clone())).names[..] {
            [only] => Self::One(only.clone()),
            [first, second] => Self::Two(first.clone(), second.clone()),
            _ => Self::Whole,
        }
    }

    #[inline(always)]
    pub(super) fn pass_on(&self, record: &mut Record, out: &mut Output<Record>) {
        let field = |name: &Text| {
            let value = record.field(name).cloned().unwrap_or_default();
            (name.clone(), value)
        };
        match self {
            Self::One(only) => out.emit(Record::of_one(field(only))),
            Self::Two(first, second) => out.emit(Record::of_two(field(first), field(second))),
            Self::Whole => out.emit(take(record)),
        }
    }
}
