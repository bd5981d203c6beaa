//! Functions: calls from outside, which fan out through bolts and state queries, and are gathered.
//!
//! A call travels as [`Piece`]s. Each task of a step ends its part of the call with a piece to every
//! task of the next, so a task knows when it has all of a call, and no call waits for another.

mod ends;
mod queryable;
mod step;

use std::collections::HashSet;
use std::sync::Arc;

use ends::{Entrance, Reply};
pub use queryable::Queryable;
pub use step::CallOutput;
use step::{Piece, Step};

use crate::aggregate::{Aggregator, fold};
use crate::runtime::desk::Desk;
use crate::state::Table;
use crate::{Failure, Key, Stream, Topology, Tuple, key_hash};

/// The tuples that the calls of a function have become, so far.
///
/// Each step is a bolt with one task. It sees the tuples of each call apart from the others'. An
/// error or a panic fails that call alone, and nothing is tried again.
#[must_use = "end it with `reply`"]
pub struct Calls<'t, T> {
    pieces: Stream<'t, Piece<T>>,
    /// The spout's component, and its desk.
    entrance: (usize, Arc<Desk>),
}

impl Topology {
    /// Registers a function, for [`Control::call`](crate::Control::call) and the console's `/drpc`.
    /// Each call starts as one tuple, its argument.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use rainband::aggregate::sum;
    /// use rainband::testing::{Feed, TestRun};
    ///
    /// let t = rainband::Topology::new();
    /// let words = t.spout("text", Feed::of(["a", "b", "a"].map(String::from)).spout());
    /// let counts = words.key_by(|word| word).count("counts").queryable::<String, u64>();
    /// t.function("words")
    ///     .flat_map("split", |text, out| text.split(' ').for_each(|w| out.emit(w.to_owned())))
    ///     .query("look-up", &counts, |word| word)
    ///     .aggregate("sum", sum(|found: &(String, Option<u64>)| found.1.unwrap_or(0)))
    ///     .reply();
    ///
    /// let run = TestRun::start(t)?;
    /// assert_eq!(run.call("words", "a b c", Duration::from_secs(60)).unwrap(), "[[3]]");
    /// # Ok::<(), rainband::Error>(())
    /// ```
    pub fn function(&self, name: &str) -> Calls<'_, String> {
        let (functions, desk) = (self.functions.get_or_init(Box::default), Desk::new(name));
        functions.desks.borrow_mut().push(desk.clone());
        let for_spout = desk.clone();
        let pieces = *functions.spout(name, move || Entrance(for_spout.clone()));
        pieces.refuse("the function has no `reply`".into());
        Calls {
            pieces,
            entrance: (pieces.component, desk),
        }
    }
}

impl<'t, T: Tuple> Calls<'t, T> {
    /// Sets the number of tasks of the last step, for one that is slow or blocks.
    pub fn parallelism(self, tasks: usize) -> Self {
        self.pieces.parallelism(tasks);
        self
    }

    /// Replaces each tuple with the result of a function.
    pub fn map<U: Tuple>(
        self,
        name: &str,
        map: impl Fn(&T) -> U + Send + Sync + 'static,
    ) -> Calls<'t, U> {
        self.flat_map(name, move |tuple, out| out.emit(map(tuple)))
    }

    /// Keeps the tuples for which a function is true.
    pub fn filter(self, name: &str, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.flat_map(name, move |tuple, out| {
            if keep(tuple) {
                out.emit(tuple.clone());
            }
        })
    }

    /// Gives each tuple to a function, which can emit any number.
    pub fn flat_map<U: Tuple>(
        self,
        name: &str,
        expand: impl Fn(&T, &mut CallOutput<'_, U>) + Send + Sync + 'static,
    ) -> Calls<'t, U> {
        self.try_flat_map(name, move |tuple, out| {
            expand(tuple, out);
            Ok(())
        })
    }

    /// As [`flat_map`](Self::flat_map). Any failure is the call's answer.
    pub fn try_flat_map<U: Tuple>(
        self,
        name: &str,
        expand: impl Fn(&T, &mut CallOutput<'_, U>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Calls<'t, U> {
        self.step(
            name,
            Step::each(move |(), tuple, out| expand(tuple, out)),
            step::in_turn(),
        )
    }

    /// Pairs each tuple with what its key has in another component's state.
    pub fn query<K: Key, V: Tuple>(
        self,
        name: &str,
        state: &Queryable<K, V>,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
    ) -> Calls<'t, (T, Option<V>)> {
        let (queried, state) = (state.component().into(), state.clone());
        let found = self.map(name, move |tuple| (tuple.clone(), state.get(key(tuple))));
        found
            .pieces
            .configure(|component| component.queries = Some(queried));
        found
    }

    /// Passes on each of a call's tuples only the first time.
    pub fn distinct(self, name: &str) -> Self
    where
        T: Key,
    {
        let step = Step::each(|seen: &mut HashSet<T>, tuple: &T, out| {
            if seen.insert(tuple.clone()) {
                out.emit(tuple.clone());
            }
            Ok(())
        });
        self.step(name, step, step::by_hash(key_hash))
    }

    /// Gives one tuple for each call: how many it had.
    pub fn count(self, name: &str) -> Calls<'t, u64> {
        let step = Step::gathering(
            |count: &mut u64, _: &T| *count += 1,
            |count, out| out.emit(count),
        );
        self.step_in_one_task(name, step)
    }

    /// Gives the aggregate of each call's tuples, unless it has none.
    pub fn aggregate<A: Aggregator<T>>(self, name: &str, aggregator: A) -> Calls<'t, A::Out> {
        let (adder, finisher) = twice(aggregator);
        let step = Step::gathering(
            move |partial, tuple| fold(&*adder, partial, tuple),
            move |partial: Option<_>, out| {
                partial
                    .into_iter()
                    .for_each(|it| out.emit(finisher.finish(it)))
            },
        );
        self.step_in_one_task(name, step)
    }

    /// Gives each key of a call, with the aggregate of its tuples.
    pub fn aggregate_by<K: Key, A: Aggregator<T>>(
        self,
        name: &str,
        key: impl Fn(&T) -> &K + Send + Sync + 'static,
        aggregator: A,
    ) -> Calls<'t, (K, A::Out)> {
        let ((key, hashed), (adder, finisher)) = (twice(key), twice(aggregator));
        let add = move |groups: &mut Option<Table<K, A::Partial>>, tuple: &T| {
            let (groups, key) = (groups.get_or_insert_with(Table::new), key(tuple));
            match groups.find(key_hash(key), key) {
                Some(place) => adder.add(&mut groups.entries[place].value, tuple),
                None => groups.push(key_hash(key), key.clone(), adder.start(tuple)),
            }
        };
        let step = Step::gathering(add, move |groups, out| {
            for group in groups.into_iter().flat_map(|groups| groups.entries) {
                out.emit((group.key, finisher.finish(group.value)));
            }
        });
        self.step(
            name,
            step,
            step::by_hash(move |tuple| key_hash(hashed(tuple))),
        )
    }

    /// Answers each call with its tuples as Trident does: a JSON array, with an array for each.
    pub fn reply(self) {
        self.end(Box::new(ends::as_json));
    }

    /// Answers each call with the text that a function makes of its tuples.
    pub fn reply_with(self, write: impl Fn(Vec<T>) -> String + Send + Sync + 'static) {
        self.end(Box::new(move |tuples| Ok(write(tuples))));
    }

    fn end(self, write: ends::Write<T>) {
        let ((spout, desk), topology) = (self.entrance, self.pieces.topology);
        let name = format!("{}.reply", desk.name);
        topology
            .bolt(&name, Reply { desk, write })
            .input(self.pieces.global());
        topology.configure_component(spout, |component| component.flaw = None);
    }

    fn step<G: Default + Send + 'static, U: Tuple>(
        self,
        name: &str,
        step: Step<T, G, U>,
        place: impl FnMut(&T, usize) -> usize + Clone + Send + 'static,
    ) -> Calls<'t, U> {
        let input = self.pieces.custom(step::deal(place));
        Calls {
            pieces: *self.pieces.topology.bolt(name, step).input(input),
            entrance: self.entrance,
        }
    }

    /// With several tasks, one of them gets all of a call, and the others none of it.
    fn step_in_one_task<G: Default + Send + 'static, U: Tuple>(
        self,
        name: &str,
        step: Step<T, G, U>,
    ) -> Calls<'t, U> {
        let input = self.pieces.custom(step::deal_by_call);
        Calls {
            pieces: *self
                .pieces
                .topology
                .bolt(name, step.of_whole_calls())
                .input(input),
            entrance: self.entrance,
        }
    }
}

fn twice<T>(value: T) -> (Arc<T>, Arc<T>) {
    let shared = Arc::new(value);
    (shared.clone(), shared)
}
