//! The `window` of an aggregate or a join.

use rainband_core::{Period, Windows};
use rainband_yaml::Place;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::lane::Lane;
use crate::syntax::{Checked, Setting, Span, Switch, one_of};
use crate::time::TimeField;

one_of! {
    /// How records are cut into windows. Each includes its start, and not its end.
    struct Window {
        /// For `sliding`: how often one ends. For `records`: after how many; by default, all of them.
        every: Option<crate::syntax::Word>,
        /// Moves `tumbling` or `sliding` windows later.
        offset: Option<Span>,
        /// For `calendar`: the time zone, such as `Asia/Tokyo`.
        zone: Option<crate::syntax::Word>,
        /// Goes by the clock as records arrive, and not by their `event_time`.
        #[serde(default)]
        clock: Switch,
        /// For a window that was emitted as the input ended, and that a later run adds to: whether to emit it
        /// again, whole. If not, those records are late in event time, and else start a new window. By default it
        /// does if each sink has a `key`, and else that run fails.
        revise: Option<Switch>,
    }
    enum Shape {
        /// The length of windows that follow one another.
        tumbling: Tumbling(Span),
        /// The length of windows that overlap.
        sliding: Sliding(Span),
        /// The gap that ends a key's session.
        session: Session(Span),
        /// A period of the calendar.
        calendar: Calendar(Unit),
        /// A number of each key's records.
        records: Records(Setting<u32>),
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Day,
    /// From Monday.
    Week,
    Month,
    Quarter,
    Year,
}

pub(super) enum Cut {
    EventTime {
        windows: Windows,
        /// Of each input.
        times: Vec<TimeField>,
    },
    Clock(Windows),
    Count {
        length: u32,
        slide: u32,
    },
}

impl Window {
    pub(super) fn is_by_count(&self) -> bool {
        self.records.is_some()
    }

    pub(super) fn is_in_event_time(&self) -> bool {
        !*self.clock && !self.is_by_count()
    }

    pub(super) fn revises(&self) -> Option<bool> {
        self.revise.as_deref().copied()
    }

    /// Whether a later run may move the end of one that has been emitted, with nobody having chosen so.
    pub(super) fn may_grow(&self) -> bool {
        self.session.is_some() && self.revise.is_none()
    }

    pub(super) fn cut(&self, place: Place, inputs: &[&Lane<'_>]) -> Checked<Cut> {
        let shape = self.kind(place)?;
        let misplaced = [
            (
                "revise",
                self.revise.as_ref().map(|it| it.place),
                inputs.len() == 1,
            ),
            (
                "every",
                self.every.as_ref().map(|it| it.place),
                matches!(shape, Shape::Sliding(_) | Shape::Records(_)),
            ),
            (
                "offset",
                self.offset.as_ref().map(|it| it.place),
                matches!(shape, Shape::Tumbling(_) | Shape::Sliding(_)),
            ),
            (
                "zone",
                self.zone.as_ref().map(|it| it.place),
                matches!(shape, Shape::Calendar(_)),
            ),
        ];
        if let Some((key, Some(place), _)) = misplaced
            .into_iter()
            .find(|(_, given, fits)| given.is_some() && !fits)
        {
            return Err(place.mistake(format_args!("this kind of window has no `{key}`")));
        }
        let needs = |key: &str| place.mistake(format_args!("this kind of window needs `{key}`"));
        let windows = match shape {
            Shape::Tumbling(length) => Windows::tumbling(**length),
            Shape::Sliding(length) => Windows::sliding(
                **length,
                self.every.as_ref().ok_or_else(|| needs("every"))?.read()?,
            ),
            Shape::Session(gap) => Windows::sessions(**gap),
            Shape::Calendar(unit) => Windows::calendar(
                unit.period(),
                self.zone.as_ref().ok_or_else(|| needs("zone"))?,
            ),
            Shape::Records(length) => {
                let slide = self
                    .every
                    .as_ref()
                    .map_or(Ok(**length), |every| every.read())?;
                return Ok(Cut::Count {
                    length: **length,
                    slide,
                });
            }
        };
        let windows = self
            .offset
            .iter()
            .fold(windows, |windows, offset| windows.offset(**offset));
        if *self.clock {
            return Ok(Cut::Clock(windows));
        }
        let times = inputs
            .iter()
            .map(|input| input.event_time(place))
            .collect::<Checked<_>>();
        let times = times.map_err(|mistake| {
            place.mistake(mistake.message + "; or set `clock: true`, to go by their arrival")
        });
        Ok(Cut::EventTime {
            windows,
            times: times?,
        })
    }
}

impl Unit {
    fn period(self) -> Period {
        match self {
            Self::Day => Period::Day,
            Self::Week => Period::Week,
            Self::Month => Period::Month,
            Self::Quarter => Period::Quarter,
            Self::Year => Period::Year,
        }
    }
}
