//! A running topology from outside: its figures, samples of its tuples, and its state by key.

mod observer;
mod state;
mod views;

pub use observer::Observer;
pub use state::{ReadError, StateRead};
pub use views::{ComponentView, Observation, Phase, TaskView, TransactionsView};

use super::Tapped;
use crate::Control;
use crate::runtime::Run;

/// Which of a component's tuples to sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flank {
    /// Those that it emits, on any stream.
    Emitted,
    /// A bolt's inputs.
    Received,
}

impl Control {
    /// Samples a component's tuples, from now until 3 seconds after the last such call: all of a
    /// stream up to 100 a second, and that many of a faster one.
    ///
    /// It returns the tuples whose serials are above `after`, and the last serial so far; or
    /// nothing, if there is no such component.
    pub fn sample(
        &self,
        component: &str,
        flank: Flank,
        after: Option<u64>,
    ) -> Option<(Vec<Tapped>, u64)> {
        let (run, component) = self.find(component)?;
        let tap = match flank {
            Flank::Emitted => &*run.taps[component].emitted,
            Flank::Received => &run.taps[component].received,
        };
        Some(tap.read(after, run.clock.now()))
    }

    fn find(&self, component: &str) -> Option<(&Run, usize)> {
        self.runs()
            .find_map(|run| Some((&**run, run.graph.find(component)?)))
    }
}
