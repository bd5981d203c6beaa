//! A stream of records, and what is known of them before anything runs.

mod check;
mod fields;
mod narrowing;
mod plain_step;

use std::sync::Arc;

pub(crate) use fields::{Columns, Fields};
pub(crate) use narrowing::Needs;
use plain_step::PlainStep;
use rainband_core::{Failure, Output, Stream, Text};
use rainband_record::Record;
use rainband_yaml::Place;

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
        let roll_call = RollCall::new(doubtful, expect, self.is_finite, self.usage.clone());
        self.stream.then(name, PlainStep { roll_call, step })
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
}
