//! `join`.

use std::sync::Arc;

use rainband_core::{Output, Side, Stream, Text, Windowed};
use rainband_record::{Datum, Record};
use rainband_yaml::{Place, Placed};
use schemars::JsonSchema;
use serde::Deserialize;

use super::window::{Cut, Window};
use super::{Built, define_state};
use crate::expression::Expression;
use crate::field::{Key, Path};
use crate::lane::{Fields, Lane, Needs};
use crate::syntax::{Checked, Many, Setting, Span, Word, one_of};
use crate::time::{END, START, TimeField, shown};

one_of! {
    struct Join {
        /// The other source or step.
        with: Word,
        /// The fields that are the key.
        on: Many<Path>,
        /// The other records' fields for that, if they have other names.
        #[serde(default)]
        with_on: Many<Path>,
        /// The field for the other record. The default is the name in `with`.
        into: Option<Word>,
        /// Which records come out also if they meet none.
        #[serde(default)]
        keep: Keep,
        /// With `table`: a condition under which the other record removes its key's row.
        delete_when: Option<Setting<Expression>>,
    }
    enum Meeting {
        /// Records meet if their times are at most this far apart.
        within: Within(Span),
        /// Records meet in each window that both are in.
        window: Window(Placed<Window>),
        /// The other stream is a table, in which each record replaces its key's row.
        table: Table(Version),
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Keep {
    /// An inner join.
    #[default]
    Pairs,
    /// A left join.
    Left,
    /// An outer join.
    Both,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Version {
    /// The row as of the record's time.
    AsOf,
    /// Whichever row has arrived last. A table whose input ends is read first.
    Latest,
}

/// Makes the results' records. Every kind of join runs as an outer one, or to a table as a left one.
struct Results {
    keep: Keep,
    keys: [Key; 2],
    into: Text,
}

impl Results {
    fn emit(
        &self,
        pair: (Option<&Record>, Option<&Record>),
        bounds: &[(Text, Datum)],
        out: &mut Output<Record>,
    ) {
        let keyed;
        let left = match (pair, self.keep) {
            ((Some(left), Some(_)), _) | ((Some(left), None), Keep::Left | Keep::Both) => left,
            ((None, Some(right)), Keep::Both) => {
                keyed = Record::from_iter(self.keys[0].fields(&self.keys[1].of(right)));
                &keyed
            }
            _ => return,
        };
        let other = (self.into.clone(), pair.1.cloned().into());
        out.emit(left.with(bounds.iter().cloned().chain([other])));
    }
}

/// As in SQL, a key with a null in it meets none. So each side's nulls have a key of their own.
fn key_of(key: Key, side: usize) -> impl Fn(&Record) -> Datum {
    move |record| match key.of(record) {
        own if key.has_null(&own) => Record::from([("null", (side as i64).into())]).into(),
        own => own,
    }
}

type Late<'t> = Option<Stream<'t, Side<Record, Record>>>;

impl Join {
    /// Whether the same records meet in any order. Of a table's rows with one time, the last counts.
    pub(super) fn goes_by_time_alone(&self) -> bool {
        self.within.is_some() || self.window.as_ref().is_some_and(|it| it.is_in_event_time())
    }

    pub(super) fn build<'t>(
        &self,
        name: &str,
        place: Place,
        inputs: [&Lane<'t>; 2],
        wants_late: bool,
    ) -> Checked<Built<'t>> {
        let [left, right] = inputs;
        let right_paths = if self.with_on.is_empty() {
            &self.on
        } else {
            &self.with_on
        };
        if right_paths.len() != self.on.len() {
            return Err(right_paths[0].mistake("`with_on` needs a field for each of `on`"));
        }
        let into = self
            .into
            .as_ref()
            .unwrap_or(&self.with)
            .rsplit('.')
            .next()
            .unwrap_or_default();
        let results = Results {
            keep: self.keep,
            keys: [left.key(&self.on)?, right.key(right_paths)?],
            into: into.into(),
        };
        self.check(place, inputs, right_paths, into)?;
        let meaning = format!(
            "a join {} and {}",
            results.keys[0].words(),
            results.keys[1].words()
        );
        let (stream, late, time, has_bounds) = self.meet(name, place, inputs, Arc::new(results))?;
        define_state(left, name, &meaning);
        let added = [START, END]
            .into_iter()
            .filter(|_| has_bounds)
            .chain([into]);
        if let Some(taken) = added.clone().find(|name| left.fields.has(name)) {
            return Err(place.mistake(format_args!(
                "the results would have two fields named `{taken}`"
            )));
        }
        let fields = if self.keep == Keep::Both {
            Fields::UNKNOWN
        } else {
            left.fields.clone()
        };
        let lane = Lane {
            stream,
            fields: fields.with(added),
            time: time.ok_or_else(|| format!("the results of `{name}` have none")),
            is_finite: left.is_finite && right.is_finite,
            is_ordered: false,
            sources: [&left.sources[..], &right.sources].concat(),
            totals: left.totals.clone(),
            has_moving_end: left.has_moving_end && !has_bounds,
            usage: left.usage.clone(),
        };
        let late = late.filter(|_| wants_late).map(|late| Lane {
            stream: late.map(
                &format!("{name}.late"),
                |(Side::Left(record) | Side::Right(record))| record.clone(),
            ),
            fields: left.fields.clone().or(&right.fields),
            ..lane.clone()
        });
        Ok(Built::with_late(lane, late))
    }

    /// Refuses what would silently meet nothing, or meet twice; and has a table that ends read first.
    fn check(
        &self,
        place: Place,
        [left, right]: [&Lane<'_>; 2],
        right_paths: &Many<Path>,
        into: &str,
    ) -> Checked<()> {
        for (own, other) in self.on.iter().zip(&**right_paths) {
            if own.root() == into {
                return Err(own.mistake(format_args!(
                    "the other record would replace `{into}`; name another field in `into`"
                )));
            }
            let text = match (
                left.fields.is_untyped(&own.name),
                right.fields.is_untyped(&other.name),
            ) {
                (true, false) => own,
                (false, true) => other,
                _ => continue,
            };
            return Err(text.mistake(format_args!(
                "`{0}` has no type yet, and as text it would match no number on the other side; add `types: {{{0}: text}}` to its `parse`, or `int` if the other side has numbers",
                text.name
            )));
        }
        let is_latest = matches!(self.kind(place)?, Meeting::Table(Version::Latest));
        if !is_latest {
            return [left, right]
                .iter()
                .try_for_each(|side| side.refuse_totals(place, "join to it with `table: latest`"));
        } else if let Some(totals) = right.totals.as_ref().filter(|totals| totals.come_at_end) {
            return Err(place.mistake(format_args!(
                "`{}` gives nothing until the end; give it `emit: changes`",
                totals.step
            )));
        }
        for later in left
            .sources
            .iter()
            .filter(|source| right.is_finite && !right.sources.contains(source))
        {
            for earlier in &right.sources {
                left.stream
                    .topology()
                    .read_after(later, earlier)
                    .map_err(|error| place.mistake(error))?;
            }
        }
        Ok(())
    }

    /// The results, the late records, the results' time, and whether they have a window's bounds.
    fn meet<'t>(
        &self,
        name: &str,
        place: Place,
        inputs: [&Lane<'t>; 2],
        results: Arc<Results>,
    ) -> Checked<(Stream<'t, Record>, Late<'t>, Option<TimeField>, bool)> {
        let meeting = self.kind(place)?;
        let deletes = self.delete_when.as_ref().map(|condition| match meeting {
            Meeting::Table(_) => condition.on(&inputs[1].fields),
            _ => Err(condition.mistake("`delete_when` goes only with `table`")),
        });
        let deletes = deletes.transpose()?;
        let [left, right] = [(0, "check", None), (1, "check-other", deletes.clone())].map(
            |(side, part, condition)| {
                let (key, check) = (
                    &results.keys[side],
                    condition.map(|it| move |row: &Record| it.holds(row).map(drop)),
                );
                inputs[side]
                    .checked(&format!("{name}.{part}"), key, &[], Needs::All, check)
                    .fields_with(key_of(key.clone(), side))
            },
        );
        let time = |side: usize| {
            inputs[side]
                .event_time(place)
                .map(|time| move |record: &Record| time.of(record))
        };
        let (records, left_time) = (&format!("{name}.records"), inputs[0].time.clone().ok());

        let removes =
            move |row: &Record| deletes.as_ref().is_some_and(|it| it.holds(row) == Ok(true));
        let (of_outer, of_left, of_window) = (results.clone(), results.clone(), results);
        let of_outer = move |(a, b): &(Option<Record>, Option<Record>), out: &mut _| {
            of_outer.emit((a.as_ref(), b.as_ref()), &[], out)
        };
        let of_left = move |(a, b): &(Record, Option<Record>), out: &mut _| {
            of_left.emit((Some(a), b.as_ref()), &[], out)
        };
        let of_window =
            move |Windowed {
                      start,
                      end,
                      value: (a, b),
                      ..
                  }: &Windowed<Datum, (Option<Record>, Option<Record>)>,
                  out: &mut _| {
                of_window.emit(
                    (a.as_ref(), b.as_ref()),
                    &[(START.into(), shown(*start)), (END.into(), shown(*end))],
                    out,
                );
            };
        Ok(match meeting {
            Meeting::Within(span) => {
                let pairs = left
                    .outer_join(right)
                    .within(name, **span, **span, time(0)?, time(1)?);
                (
                    pairs.flat_map(records, of_outer),
                    Some(pairs.late()),
                    left_time.filter(|_| self.keep != Keep::Both),
                    false,
                )
            }
            Meeting::Table(_) if self.keep == Keep::Both => {
                return Err(place.mistake("a table's rows never come out alone; use `keep: left`"));
            }
            Meeting::Table(Version::AsOf) => {
                let pairs = left
                    .left_join(right)
                    .to_table(name, time(0)?, time(1)?, removes);
                (
                    pairs.flat_map(records, of_left),
                    Some(pairs.late()),
                    left_time,
                    false,
                )
            }
            Meeting::Table(Version::Latest) => (
                left.left_join(right)
                    .to_latest(name, removes)
                    .flat_map(records, of_left),
                None,
                left_time,
                false,
            ),
            Meeting::Window(window) => {
                match (window.cut(window.place, &inputs)?, left.outer_join(right)) {
                    (Cut::EventTime { windows, .. }, join) => {
                        let pairs = join.in_windows(name, windows, time(0)?, time(1)?);
                        (
                            pairs.flat_map(records, of_window),
                            Some(pairs.late()),
                            Some(TimeField::of_window()),
                            true,
                        )
                    }
                    (Cut::Clock(windows), join) => (
                        join.in_clock_windows(name, windows)
                            .flat_map(records, of_window),
                        None,
                        None,
                        true,
                    ),
                    (Cut::Count { length, slide }, join) => (
                        join.in_count_windows(name, length, slide)
                            .flat_map(records, of_outer),
                        None,
                        None,
                        false,
                    ),
                }
            }
        })
    }
}
