//! Gives dead letters back to the components that rejected them.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::{Letter, dead_letters};
use crate::builder::Launch;
use crate::clock::Clock;
use crate::runtime::replayed;
use crate::runtime::txn::Opened;
use crate::txn::store::{Directory, Store};
use crate::{Error, Role, Summary, Topology};

/// What became of a replay.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// How many letters went back. Those that failed again are new dead letters.
    pub letters: usize,
    /// Those that could not, each with the reason.
    pub left: Vec<(Letter, String)>,
    /// Of the run, if any went back.
    pub summary: Option<Summary>,
}

impl Topology {
    /// Runs the `chosen` dead letters that have not been replayed, from the components that rejected
    /// them on. With a state directory, each counts exactly once.
    ///
    /// A topology whose input ends, and that has a state directory, also reads what is new there.
    /// Any other stops as soon as the letters are through.
    ///
    /// A letter that would replace its key's row in a sink is left, as that row may be newer.
    pub fn replay_dead_letters(self, chosen: impl Fn(&Letter) -> bool) -> Result<Replayed, Error> {
        self.replay(chosen, false)
    }

    /// As [`replay_dead_letters`](Self::replay_dead_letters), also with the letters that replace a row.
    pub fn replay_dead_letters_overwriting(
        self,
        chosen: impl Fn(&Letter) -> bool,
    ) -> Result<Replayed, Error> {
        self.replay(chosen, true)
    }

    fn replay(self, chosen: impl Fn(&Letter) -> bool, overwrites: bool) -> Result<Replayed, Error> {
        // These are the hard cases, so any share of them may fail again.
        self.reject_limit(1.0);
        let mut launch = Launch::new(self, None)?;
        let file = launch.settings.dead_letters.clone().unwrap_or_default();
        let (mut letters, mut seen) = (Vec::new(), HashSet::new());
        for letter in dead_letters(&file)? {
            let letter = letter?;
            let is_new = letter.letter.id.is_none() || seen.insert(letter.name.clone());
            let is_due =
                is_new && !letter.is_replayed && letter.is_of(launch.settings.name.as_deref());
            letters.extend((is_due && chosen(&letter)).then_some(letter));
        }
        let state = launch
            .state
            .as_ref()
            .and_then(Opened::directory)
            .map(Path::to_owned);
        if state.is_none() {
            launch.plans.iter_mut().for_each(|plan| plan.mute());
        }
        if !letters.is_empty() {
            launch.start_components(None)?;
        }
        let (mut names, mut left) = (Vec::new(), Vec::new());
        for letter in letters {
            match launch.preload_letter(&letter, overwrites) {
                Ok(()) => names.push(letter.name),
                Err(reason) => left.push((letter, reason)),
            }
        }
        Ok(Replayed {
            letters: names.len(),
            left,
            summary: match (&state, names.is_empty()) {
                (_, true) => None,
                (Some(state), _) => Some(launch.replay_once(state, &file, names)?),
                (None, _) => {
                    let summary = launch.run_preloaded(false)?;
                    replayed::add(&file, &names).map_err(|error| Error::file(&file, error))?;
                    Some(summary)
                }
            },
        })
    }
}

impl Launch {
    fn preload_letter(
        &mut self,
        Letter { letter, .. }: &Letter,
        overwrites: bool,
    ) -> Result<(), String> {
        let at = self.graph.find(&letter.component);
        let at = at.ok_or("the topology has no component of that name")?;
        let reread = self.plans[at].reread(std::slice::from_ref(&letter.content), letter.held);
        let mut reread = reread.map_err(|failure| failure.to_string())?;
        if let Some((_, cause)) = reread.rejected.pop() {
            return Err(cause);
        }
        let sender = (letter.from.as_deref()).and_then(|name| self.graph.find(name));
        if !overwrites && let Some(keeper) = self.graph.overwritten_by(at, sender) {
            return Err(format!(
                "it would replace its key's row in `{}`, which may be newer; if it should, replay \
                 it with `--overwrite`",
                self.graph.name(keeper)
            ));
        }
        let component = &self.graph.components[at];
        if component.role == Role::Spout {
            self.preload_readers(at, &reread);
            return Ok(());
        }
        let mut senders = component
            .inputs
            .iter()
            .map(|input| self.graph.name(input.from));
        let input = senders.position(|sender| Some(sender) == letter.from.as_deref());
        self.plans[at].preload(&reread, input.unwrap_or(0), Some(letter.task));
        Ok(())
    }

    fn replay_once(
        mut self,
        state: &Path,
        file: &Path,
        names: Vec<String>,
    ) -> Result<Summary, Error> {
        let refuse = |cause: &dyn std::fmt::Display| Error::state(Some(state), cause);
        let manifest = &mut self
            .state
            .as_mut()
            .expect("it has a directory")
            .store
            .manifest;
        // Or a run that reads nothing would be taken for a repeat, whose output is dropped.
        manifest.is_closed = false;
        replayed::intend(state, manifest.decided, file, names).map_err(|error| refuse(&error))?;
        let is_finite = self.sources().all(|source| source.is_finite());
        let summary = self.run_preloaded(is_finite);
        // A process that has taken the state meanwhile has settled this itself.
        if let Ok(directory) = Directory::open(state) {
            let store =
                Store::open(std::sync::Arc::new(directory)).map_err(|error| refuse(&error))?;
            replayed::settle(state, store.manifest.decided).map_err(|error| refuse(&error))?;
        }
        summary
    }

    fn run_preloaded(self, reads_on: bool) -> Result<Summary, Error> {
        let running = self.go(Clock::real(), false, |run| {
            if !reads_on {
                run.stop(Duration::MAX);
            }
        });
        running?.wait()
    }
}
