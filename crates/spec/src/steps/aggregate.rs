//! `aggregate`.

use std::sync::Arc;

use rainband_core::{Output, Stream, Text, Windowed};
use rainband_record::{Datum, Field, Record};
use rainband_yaml::Placed;
use schemars::JsonSchema;
use serde::Deserialize;

use super::measures::{Measure, Measures, flaw_in_import};
use super::slots::{Slot, Slots};
use super::window::{Cut, Window};
use super::{Built, Order, define_state};
use crate::field::{Group, Key, Path};
use crate::lane::{Fields, Lane, Needs, Totals};
use crate::syntax::{Checked, Many, Mapping, Setting};
use crate::time::{END, START, TimeField, shown};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Aggregate {
    /// The fields to group by. Without, all records are one group.
    #[serde(default)]
    by: Many<Path>,
    /// The results, each as `count`, or one of `count`, `sum`, `mean`, `min`, `max`, `count_distinct`
    /// and `collect` with a field, such as `sum(bytes)`.
    fields: Mapping<Setting<Measure>>,
    window: Option<Placed<Window>>,
    /// Without a window: when results come. The default is `end` if the input ends, and else `changes`.
    emit: Option<Placed<Emit>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Emit {
    /// For each record.
    Each,
    /// For each key that a transaction has changed.
    Changes,
    /// For every key, when the input ends or the run is stopped.
    End,
}

/// Makes the results' records.
struct Results {
    key: Key,
    names: Vec<Text>,
}

impl Results {
    #[inline(never)]
    fn record(
        &self,
        bounds: impl IntoIterator<Item = Field>,
        key: &Datum,
        slots: &Slots,
    ) -> Record {
        let values = self
            .names
            .iter()
            .zip(&slots.0)
            .map(|(name, slot)| (name.clone(), slot.result()));
        Record::of_distinct(bounds.into_iter().chain(self.key.fields(key)).chain(values))
    }

    #[inline(always)]
    fn emit(&self, Group(key): &Group, slots: &Slots, out: &mut Output<Record>) {
        match (key, &self.key.0[..], &self.names[..], &slots.0[..]) {
            // A count by one text is what most often comes for each record. Made in its place, it
            // is not copied.
            (Datum::Text(key), [by], [name], [Slot::Value(Datum::Int(count))]) => {
                let by = by.leaf();
                out.emit(Record::of_two(
                    (by.clone(), Datum::Text(key.clone())),
                    (name.clone(), Datum::Int(*count)),
                ));
            }
            _ => out.emit(self.record([], key, slots)),
        }
    }

    fn of_window(
        &self,
        Windowed {
            key,
            start,
            end,
            value,
        }: Windowed<Group, Slots>,
    ) -> Record {
        self.record(
            [(START.into(), shown(start)), (END.into(), shown(end))],
            &key.0,
            &value,
        )
    }
}

impl Aggregate {
    pub(super) fn order(&self) -> Order {
        let is_by_count = self
            .window
            .as_ref()
            .is_some_and(|window| window.is_by_count());
        // A count so far is the same whichever records it has counted.
        let is_running = matches!(self.emit.as_deref(), Some(Emit::Each));
        let shows_order =
            |measure: &Measure| measure.keeps_order() || is_running && measure.field.is_some();
        match is_by_count || self.fields.iter().any(|(_, measure)| shows_order(measure)) {
            true => Order::Matters,
            false => Order::DoesNotMatter,
        }
    }

    pub(super) fn build<'t>(&self, name: &Placed<String>, input: &Lane<'t>) -> Checked<Built<'t>> {
        input.refuse_totals(
            name.place,
            "aggregate its input, with `count_distinct` for a number of keys, or give it a window",
        )?;
        let key = input.key(&self.by)?;
        let cut = self
            .window
            .as_ref()
            .map(|window| window.cut(window.place, &[input]))
            .transpose()?;
        if let Some(emit) = self.emit.as_ref().filter(|_| cut.is_some()) {
            return Err(emit
                .place
                .mistake("a window's result comes when it closes, so it has no `emit`"));
        }
        let fields = self.result_fields(
            name,
            input,
            matches!(cut, Some(Cut::EventTime { .. } | Cut::Clock(_))),
        )?;
        let time = match cut {
            Some(Cut::EventTime { .. }) => Ok(TimeField::of_window()),
            _ => Err(format!("the results of `{}` have none", **name)),
        };
        let measures = Vec::from_iter(self.fields.iter().map(|(_, measure)| measure.value.clone()));
        let meaning = format!(
            "{} {}",
            Vec::from_iter(measures.iter().map(Measure::words)).join(", "),
            key.words()
        );
        let choosy = Vec::from_iter(
            measures
                .iter()
                .filter(|measure| measure.is_choosy())
                .cloned(),
        );
        let check = (!choosy.is_empty()).then_some(move |record: &Record| {
            choosy.iter().try_for_each(|measure| measure.check(record))
        });
        let values = Vec::from_iter(measures.iter().filter_map(|measure| measure.field.clone()));
        let needs = match cut {
            // A late record comes out whole.
            Some(Cut::EventTime { .. }) => Needs::All,
            _ => Needs::Named,
        };
        let records = input.checked(&format!("{}.check", **name), &key, &values, needs, check);
        let results = Results {
            key,
            names: self
                .fields
                .iter()
                .map(|(name, _)| name.as_str().into())
                .collect(),
        };
        let usual = if input.is_finite {
            Emit::End
        } else {
            Emit::Changes
        };
        let when = cut.ok_or(self.emit.as_deref().copied().unwrap_or(usual));
        let totals = match when {
            Err(emit @ (Emit::Changes | Emit::End)) => Some(Totals {
                step: name.value.clone(),
                come_at_end: matches!(emit, Emit::End),
            }),
            _ => None,
        };
        let plain = when.is_err().then(|| measures.clone());
        let (stream, late) = match measures.iter().any(Measure::grows) {
            true => fold(name, records, when, Measures::<true>(measures), results),
            false => fold(name, records, when, Measures::<false>(measures), results),
        };
        if let Some(revises) = self.window.as_ref().and_then(|window| window.revises()) {
            stream.revise(revises);
        }
        define_state(input, name, &meaning);
        if let Some(measures) = plain {
            let checked = stream
                .topology()
                .check_imports(name, move |value| flaw_in_import(&measures, value));
            checked.expect("the step has added it");
        }
        let lane = Lane {
            stream,
            fields,
            time,
            is_ordered: false,
            totals,
            has_moving_end: input.is_finite && self.window.as_ref().is_some_and(|it| it.may_grow()),
            ..input.clone()
        };
        Ok(Built::with_late(lane, late.map(|late| input.on(late))))
    }

    fn result_fields(
        &self,
        name: &Placed<String>,
        input: &Lane<'_>,
        has_bounds: bool,
    ) -> Checked<Fields> {
        if self.fields.is_empty() {
            return Err(name
                .place
                .mistake("`aggregate` needs `fields`, such as `{visits: count}`"));
        }
        for (_, measure) in self.fields.iter() {
            if let Some(field) = measure.field.clone() {
                if measure.adds() && input.fields.is_untyped(&field.name) {
                    return Err(measure.mistake(format_args!(
                        "`{}` is text; give it a type, in `parse`",
                        field.name
                    )));
                }
                input.fields.path(&Setting {
                    value: field,
                    place: measure.place,
                })?;
            }
        }
        let mut fields = Fields::exactly([START, END].into_iter().filter(|_| has_bounds));
        let keys = self
            .by
            .iter()
            .map(|path| (path.leaf().as_str(), path.place));
        for (field, place) in keys.chain(
            self.fields
                .iter()
                .map(|(name, _)| (name.as_str(), name.place)),
        ) {
            if fields.has(field) {
                return Err(place.mistake(format_args!(
                    "the results would have two fields named `{field}`"
                )));
            }
            fields = fields.with([field]);
        }
        Ok(fields)
    }
}

/// The results, and in event time the late records.
fn fold<'t, const GROWS: bool>(
    name: &str,
    records: Stream<'t, Record>,
    when: Result<Cut, Emit>,
    measures: Measures<GROWS>,
    results: Results,
) -> (Stream<'t, Record>, Option<Stream<'t, Record>>) {
    let (grouped, results) = (results.key.group(records), Arc::new(results));
    let (of_window, of_pair) = (results.clone(), results.clone());
    let of_window = move |window, out: &mut Output<Record>| out.emit(of_window.of_window(window));
    let as_records = |pairs: Stream<'t, (Group, Slots)>| {
        pairs.map(&format!("{name}.records"), move |(key, slots)| {
            of_pair.record([], &key.0, slots)
        })
    };
    let stream = match when {
        Ok(Cut::EventTime { windows, times }) => {
            let windows = grouped.window(windows, move |record| times[0].of(record));
            let all = windows.process(name, measures, of_window);
            return (*all, Some(all.late()));
        }
        Ok(Cut::Clock(windows)) => *grouped
            .clock_window(windows)
            .process(name, measures, of_window),
        Ok(Cut::Count { length, slide }) => {
            (grouped.count_window(length, slide)).process(name, measures, move |key, slots, out| {
                results.emit(key, &slots, out)
            })
        }
        Err(Emit::Each) => grouped.running_aggregate(
            name,
            measures,
            #[inline(always)]
            move |key, slots, out| results.emit(key, slots, out),
        ),
        Err(Emit::Changes) => as_records(*grouped.persistent_aggregate(name, measures)),
        Err(Emit::End) => as_records(grouped.total_aggregate(name, measures)),
    };
    (stream, None)
}
