//! Operators at which a stream ends.

use std::fmt::Debug;
use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Failure, Stream, Tuple};

/// The tuples that reached a [`Stream::collect`].
pub struct Collected<T>(Arc<Mutex<Vec<T>>>);

impl<T> Collected<T> {
    /// Takes those that have arrived since the last call, in their order of arrival.
    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock())
    }
}

impl<'t, T: Tuple> Stream<'t, T> {
    /// Calls a function with each tuple, for its effect. The returned stream is empty.
    pub fn for_each(
        self,
        name: &str,
        effect: impl Fn(&T) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Stream<'t, ()> {
        self.process(name, move |input, _| effect(input))
    }

    /// Writes each tuple to standard output, on a line of its own.
    pub fn print(self, name: &str)
    where
        T: Debug,
    {
        self.for_each(name, |input| {
            let written = writeln!(std::io::stdout(), "{input:?}");
            written.map_err(|error| Failure::stop(format_args!("cannot print: {error}")))
        });
    }

    /// Keeps the tuples in memory, for the program that runs the topology.
    pub fn collect(self, name: &str) -> Collected<T> {
        let tuples = Arc::new(Mutex::new(Vec::new()));
        let collected = Collected(tuples.clone());
        self.for_each(name, move |input| {
            tuples.lock().push(input.clone());
            Ok(())
        });
        collected
    }
}
