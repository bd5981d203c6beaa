//! Which components go by time, and what that asks of those before them.

use super::{Component, Graph, Role, StreamId};

/// What a bolt that keeps tuples for later waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    /// The watermark.
    Event,
    /// The calendar, or more tuples: either way, their arrival.
    Arrival,
    /// The end of the transaction; without those, a short while.
    Batch,
}

/// What a component's tuples can reach.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outlook {
    pub event_time: bool,
    /// One such bolt that is no aggregate, and so may keep each tuple until the watermark passes it.
    /// Those that come after an aggregate in event time do not count.
    pub kept_tuples: bool,
    /// A bolt that goes by event time or by the clock.
    pub windows: bool,
    /// These two are only for a bolt with windows, and leave out the way of its late tuples.
    pub stored_state: bool,
    pub keyed_rows: bool,
}

impl Graph {
    /// Fills in each component's outlook.
    pub(crate) fn survey(&mut self) {
        let readers = self.all_readers();
        for id in 0..self.components.len() {
            let mut outlook = Outlook::default();
            for &at in &self.reached_along(&readers, id, |_| true)[1..] {
                let reached = &self.components[at];
                outlook.event_time |= reached.timing == Some(Timing::Event);
                outlook.windows |= reached.has_windows();
            }
            let is_timed = |it: &Component| it.timing == Some(Timing::Event);
            let whole = self.reached_along(&readers, id, |it| !(is_timed(it) && it.is_aggregate));
            outlook.kept_tuples = (whole[1..].iter().map(|&at| &self.components[at]))
                .any(|it| is_timed(it) && !it.is_aggregate);
            if self.components[id].has_windows() {
                for reached in self.reached_by_results(id) {
                    outlook.stored_state |= self.components[reached].has_stored_state;
                    outlook.keyed_rows |= self.components[reached].keeps_latest;
                }
            }
            self.components[id].outlook = outlook;
        }
    }

    /// Whether the end of this bolt's input is that of the run's, and no window waits for its results.
    pub(crate) fn is_last_to_end(&self, id: usize) -> bool {
        let sources = self.components.iter().filter(|it| it.role == Role::Spout);
        !self.components[id].outlook.windows && self.origins(id).len() == sources.count()
    }

    fn reached_by_results(&self, id: usize) -> impl Iterator<Item = usize> {
        self.readers(id)
            .filter(|(_, input)| input.stream == StreamId::<()>::DEFAULT.name)
            .flat_map(|(to, _)| self.downstream(to).into_iter().chain([to]))
    }

    /// The spouts and sources whose tuples meet this one's in a bolt that goes by event time.
    pub(crate) fn fellow_sources(&self, id: usize) -> impl Iterator<Item = usize> {
        let mut timed = self.downstream(id);
        timed.retain(|&at| self.components[at].timing == Some(Timing::Event));
        (0..self.components.len()).filter(move |&other| {
            self.components[other].role == Role::Spout
                && self.downstream(other).iter().any(|at| timed.contains(at))
        })
    }

    /// Why a bolt further on would wait in vain for a watermark from this component, if one would.
    pub(super) fn lack_of_watermarks(&self, id: usize) -> Option<String> {
        let component = &self.components[id];
        let lack = match (component.role, component.timing) {
            (Role::Spout, _) if component.event_time.is_none() => "give it an `event_time`",
            (_, Some(Timing::Arrival)) => "what goes by the clock or by count has no event time",
            _ => return None,
        };
        let mut reached = self.downstream(id).into_iter();
        let waiting = reached.find(|&at| self.components[at].timing == Some(Timing::Event))?;
        Some(format!(
            "`{}` goes by event time, and gets no watermark from it; {lack}",
            self.name(waiting)
        ))
    }
}
