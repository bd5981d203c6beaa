//! Runs a finished topology on given input, without what lies outside it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::builder::Launch;
use crate::clock::Clock;
use crate::runtime::Held;
use crate::topology::{StatePlace, TaskId};
use crate::{DeadLetter, Error, Role, Topology, TopologyError};

/// A run in which no source, sink or store is started. It is what the `test` command does.
///
/// All the input comes at once, and then ends. So every window closes, and nothing is late.
///
/// ```
/// use rainband::testing::Rehearsal;
/// use rainband::{Topology, files};
///
/// let t = Topology::new();
/// t.source("lines", files::follow(["/var/log/app.log"]))
///     .map("measure", |line| line.len())
///     .sink("lengths", files::write("/srv/lengths"));
/// let mut rehearsal = Rehearsal::default();
/// rehearsal.input.insert("lines".into(), vec!["rain".into()]);
/// assert_eq!(rehearsal.run(t)?.output["lengths"], [4]);
/// # Ok::<(), rainband::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rehearsal {
    /// For each source or spout, by name: what it reads; see [`Source::reread`](crate::Source::reread).
    pub input: BTreeMap<String, Vec<Value>>,
    /// For each look-up, by name: the keys that it finds, each with its value.
    pub tables: BTreeMap<String, Vec<(Value, Value)>>,
}

/// What a [`Rehearsal`] gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// For each sink, by name: its tuples, as JSON.
    pub output: BTreeMap<String, Vec<Value>>,
    /// What was rejected.
    pub dead_letters: Vec<DeadLetter>,
}

impl Rehearsal {
    /// Runs the topology on state that is fresh, and that is not kept.
    pub fn run(&self, topology: Topology) -> Result<Outcome, Error> {
        let mut stand_ins = vec![Vec::new(); topology.graph.borrow().components.len()];
        for (name, rows) in &self.tables {
            stand_ins[topology.find(name)?].clone_from(rows);
        }
        let mut settings = topology.reject_limit(1.0).settings.borrow_mut();
        (settings.dead_letters, settings.state) = (None, StatePlace::Memory);
        drop(settings);
        let mut launch = Launch::new(topology, None)?;
        launch.plans.iter_mut().for_each(|plan| plan.mute());
        launch.start_components(Some(&stand_ins))?;
        let mut unread = Vec::new();
        for (name, items) in &self.input {
            let refuse = |problem: String| TopologyError::Component {
                component: name.clone(),
                problem,
            };
            let is_source = |&at: &usize| launch.graph.components[at].role == Role::Spout;
            let component = launch.graph.find(name).filter(is_source);
            let component = component.ok_or_else(|| refuse("there is no such source".into()))?;
            let reread = launch.plans[component].reread(items, Held::Input);
            let reread = reread.map_err(|failure| refuse(failure.to_string()))?;
            launch.preload_readers(component, &reread);
            let task = TaskId {
                component,
                index: 0,
            };
            unread.extend(reread.rejected.into_iter().map(|rejected| (task, rejected)));
        }
        let names = launch.graph.components.iter().map(|c| c.name.clone());
        let sinks = Vec::from_iter(names.zip(launch.plans.iter().map(|plan| plan.sink())));
        let running = launch.go(Clock::real(), false, |run| run.stop(run.settings.timeout))?;
        let run = running.control().0;
        running.wait()?;
        let unread = unread.into_iter();
        let unread = unread.map(|(task, (content, cause))| run.letter(task, content, &cause));
        let sinks = sinks.into_iter();
        Ok(Outcome {
            output: sinks
                .filter_map(|(name, sink)| Some((name, sink?.take_captured()?)))
                .collect(),
            dead_letters: unread.chain(run.dead_letters.in_memory()).collect(),
        })
    }
}
