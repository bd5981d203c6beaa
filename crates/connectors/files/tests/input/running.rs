//! A topology whose source does not end by itself.

use rainband::{Collected, Running};
use rainband_rig::wait_for;

use super::*;

pub struct Live<T> {
    running: Running,
    collected: Collected<T>,
    arrived: Vec<T>,
}

impl Scratch {
    /// Goes on from where the last run ended.
    pub fn start<S: Source>(&self, source: S, tasks: usize) -> Live<S::Out> {
        let t = Topology::new();
        t.threads(2)
            .state(self.path("state"))
            .dead_letters(self.path("letters.jsonl"));
        let collected = t.source("in", source).parallelism(tasks).collect("out");
        Live {
            running: t.start().unwrap(),
            collected,
            arrived: Vec::new(),
        }
    }
}

impl<T> Live<T> {
    /// Takes all that has come, once that is at least so many.
    pub fn take(&mut self, count: usize) -> Vec<T> {
        wait_for(&format!("{count} records"), || {
            self.arrived.extend(self.collected.take());
            self.arrived.len() >= count || self.running.control().is_finished()
        });
        std::mem::take(&mut self.arrived)
    }

    /// Returns what has not been taken.
    pub fn stop(self) -> Vec<T> {
        self.running.control().stop();
        self.running.wait().unwrap();
        self.collected.take()
    }
}
