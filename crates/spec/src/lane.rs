//! A stream of records, and what is known of them before anything runs.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;

use rainband_core::{Failure, Output, Stream, Text};
use rainband_record::Record;
use rainband_yaml::{Place, unknown};

use crate::field::{Key, Path};
use crate::roll_call::{Expect, RollCall, Usage};
use crate::syntax::{Checked, Setting};
use crate::time::{END, TimeField};

#[derive(Clone)]
pub(crate) struct Lane<'t> {
    pub stream: Stream<'t, Record>,
    pub fields: Fields,
    /// Or why they have none.
    pub time: Result<TimeField, String>,
    /// Whether all of its sources end.
    pub is_finite: bool,
    /// Whether its records come in one order, which something further on would show.
    pub is_ordered: bool,
    /// The names of the sources that it comes from.
    pub sources: Vec<String>,
    /// Set if a record may come again, with new values, to take the place of the earlier.
    pub totals: Option<Totals>,
    /// Whether their `end` is that of a session, which a later run may move.
    pub has_moving_end: bool,
    pub usage: Arc<Usage>,
}

/// The aggregate without a window whose results a lane has.
#[derive(Clone)]
pub(crate) struct Totals {
    pub step: String,
    pub come_at_end: bool,
}

impl<'t> Lane<'t> {
    /// The same records, or some of them, further on.
    pub(crate) fn on(&self, stream: Stream<'t, Record>) -> Self {
        Self {
            stream,
            ..self.clone()
        }
    }

    /// After the step `name`, which drops or replaces the fields for which `is_changed` is true.
    pub(crate) fn changed(
        &self,
        name: &str,
        stream: Stream<'t, Record>,
        fields: Fields,
        is_changed: impl Fn(&Text) -> bool,
    ) -> Self {
        let time =
            self.time
                .clone()
                .and_then(|time| match is_changed(self.fields.own(&time.path)) {
                    true => Err(format!(
                        "`{name}` drops or replaces their time, `{}`",
                        time.path.name
                    )),
                    false => Ok(time),
                });
        Self {
            stream,
            fields,
            time,
            has_moving_end: self.has_moving_end && !is_changed(&END.into()),
            ..self.clone()
        }
    }

    /// Leaves a keyed operator, which would otherwise mix the order of different keys, one task.
    pub(crate) fn in_order<T>(&self, keyed: Stream<'t, T>) -> Stream<'t, T> {
        if self.is_ordered {
            keyed.parallelism(1)
        } else {
            keyed
        }
    }

    /// For a component that would take each new total of a key for one more record.
    pub(crate) fn refuse_totals(&self, place: Place, remedy: &str) -> Checked<()> {
        self.totals.as_ref().map_or(Ok(()), |Totals { step, .. }| {
            Err(place.mistake(format_args!(
                "`{step}` gives a key's total again as it grows, or in a later run, so it would count twice here; {remedy}"
            )))
        })
    }

    pub(crate) fn event_time(&self, place: Place) -> Checked<TimeField> {
        let refuse =
            |why: String| place.mistake(format_args!("this goes by the records' time, but {why}"));
        self.time.clone().map_err(refuse)
    }

    pub(crate) fn key(&self, paths: &[Setting<Path>]) -> Checked<Key> {
        paths
            .iter()
            .map(|path| self.fields.path(path))
            .collect::<Checked<_>>()
            .map(Key)
    }

    /// Adds a step that may take or change each record, once it is sure not to fail.
    pub(crate) fn each(
        &self,
        name: &str,
        step: impl Fn(&mut Record, &mut Output<Record>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Stream<'t, Record> {
        self.process(name, [], Expect::Present, step)
    }

    /// As [`each`](Self::each), for a step that passes over these fields where a record lacks them, and a watch over
    /// their names.
    pub(crate) fn process<'a>(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = &'a Path>,
        expect: Expect,
        step: impl Fn(&mut Record, &mut Output<Record>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Stream<'t, Record> {
        let doubtful = paths.into_iter().filter(|path| self.doubts(path));
        let doubtful = Vec::from_iter(doubtful.cloned());
        self.stream.then(
            name,
            RollCall::new(doubtful, expect, self.is_finite, self.usage.clone(), step),
        )
    }

    /// Whether only the records can show that this is a field of theirs.
    fn doubts(&self, path: &Path) -> bool {
        let is_column = !self.fields.headers.is_empty() && *self.fields.own(path) == path.name;
        let is_optional = self
            .usage
            .optional
            .iter()
            .any(|name| path.name == name.as_str());
        !self.fields.has(&path.name) && !is_column && !is_optional
    }

    /// The records that have this key, and that pass `more`; the others are dead letters. Each of
    /// the `values` has to be in some record.
    ///
    /// An operator cannot reject a tuple in its key function or its aggregator, so that is done
    /// here, in a component of its own, unless there is nothing to check.
    pub(crate) fn checked(
        &self,
        name: &str,
        key: &Key,
        values: &[Path],
        needs: Needs,
        more: Option<impl Fn(&Record) -> Result<(), Failure> + Send + Sync + 'static>,
    ) -> Stream<'t, Record> {
        let is_known = |path: &Path| self.fields.has(&path.name);
        if more.is_none() && key.0.iter().all(is_known) && !values.iter().any(|it| self.doubts(it))
        {
            return self.stream;
        }
        let named = Vec::from_iter(key.0.iter().chain(values).filter(|_| needs == Needs::Named));
        let is_plain = named.iter().all(|path| *path.root() == path.name);
        let kept = Fields::exactly(
            named
                .iter()
                .filter(|_| is_plain)
                .map(|path| path.name.clone()),
        )
        .names;
        let key = key.clone();
        self.process(name, values, Expect::Present, move |record, out| {
            key.check(record)?;
            more.as_ref().map_or(Ok(()), |check| check(record))?;
            let field = |name: &Text| {
                (
                    name.clone(),
                    record.field(name).cloned().unwrap_or_default(),
                )
            };
            // A record this narrow lies in its batch, which another core reads much faster.
            match &kept[..] {
                [only] => out.emit(Record::of_one(field(only))),
                [first, second] => out.emit(Record::of_two(field(first), field(second))),
                _ => out.emit(take(record)),
            }
            Ok(())
        })
    }

    pub(crate) fn with_key(&self, name: &str, key: &Key, values: &[Path]) -> Stream<'t, Record> {
        self.checked(name, key, values, Needs::All, None::<fn(&Record) -> _>)
    }
}

/// How much of a record the operator after a check has a use for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Only its key and its values.
    Named,
    All,
}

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
    fn own<'a>(&self, path: &'a Path) -> &'a Text {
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
