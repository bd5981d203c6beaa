//! Random input, and a random way to get it through a topology: with failures, kills and rescales.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rainband::testing::inject;
use rainband::{Guarantee, Stream, Topology, Tuple, WatermarkPolicy};

use super::{Event, Rng, Table, ms};
use crate::kit::*;
use crate::support::*;

/// What a property asks of its cases.
#[derive(Clone, Copy)]
pub struct Plan {
    pub sources: usize,
    /// Whether two events of a key and a source may have the same time. Their order is not known.
    pub has_ties: bool,
    /// Whether it also holds without transactions, if nothing crashes.
    pub allows_trees: bool,
}

impl Plan {
    pub const WINDOWS: Self = Self {
        sources: 1,
        has_ties: true,
        allows_trees: true,
    };
    pub const BATCHES: Self = Self {
        allows_trees: false,
        ..Self::WINDOWS
    };
}

pub struct Case {
    /// In the order in which they are sent.
    pub events: &'static [Event],
    rng: RefCell<Rng>,
    inputs: Vec<&'static Input>,
    lag: i64,
    is_bounded: bool,
    guarantee: Guarantee,
    /// Keeps decided transactions from their sinks.
    has_outage: &'static AtomicBool,
}

/// One run's topology, for a property to add to. It must add a bolt named `op`.
pub struct Build<'t> {
    pub events: Vec<Stream<'t, Event>>,
    pub is_last: bool,
    rng: RefCell<Rng>,
}

impl Build<'_> {
    pub fn tasks(&self) -> usize {
        self.rng.borrow_mut().usize(1..4)
    }
}

impl Case {
    pub fn new(rng: &mut Rng, plan: Plan) -> Self {
        let (partitions, keys, span) = (rng.u32(1..5), rng.u8(1..6), rng.i64(5..300));
        let mut events = Vec::from_iter((0..rng.u32(1..120)).map(|id| Event {
            time: rng.i64(-span..span),
            id,
            key: rng.u8(..keys),
            value: rng.i8(-4..5),
            side: rng.usize(..plan.sources),
        }));
        let mut seen = BTreeSet::new();
        events.retain(|event| plan.has_ties || seen.insert((event.key, event.side, event.time)));

        // Each partition keeps to the lag, however far it is behind the others.
        let (lag, is_bounded, skew) = (rng.i64(-10..40).max(0), rng.u8(..4) == 0, rng.i64(0..span));
        let disorder = if is_bounded { 10 * span } else { lag };
        events.sort_by_cached_key(|event| {
            let lane = i64::from(event.id % partitions) - event.side as i64;
            event.time + rng.i64(0..=disorder) + lane * skew
        });
        let guarantee = match rng.u8(..8) {
            0 | 1 if plan.allows_trees => Guarantee::AtLeastOnce,
            2 if plan.allows_trees => Guarantee::AtMostOnce,
            _ => Guarantee::ExactlyOnce,
        };
        Self {
            events: events.leak(),
            rng: rng.fork().into(),
            inputs: (0..plan.sources)
                .map(|_| Input::new(partitions as usize))
                .collect(),
            lag,
            is_bounded,
            guarantee,
            has_outage: shared(),
        }
    }

    /// A table whose database fails now and then.
    pub fn table<T: Tuple>(&self) -> Table<T> {
        let (db, calls, has_outage) = (db(), Counter::default(), self.has_outage);
        let failing = [(); 3].map(|()| self.rng.borrow_mut().u64(1..60));
        if self.has_transactions() {
            db.down_if(move |call| {
                failing.contains(&calls.bump())
                    || matches!(call, Call::Commit(_)) && has_outage.load(SeqCst)
            });
        }
        Table::new(db)
    }

    /// Runs until all events are through. None may be a dead letter, and so none late.
    pub fn run(&self, add: &dyn Fn(&Build<'_>)) {
        let rng = &mut self.rng.borrow_mut().fork();
        let (directory, mut unsent) = (tempfile::tempdir().unwrap(), self.events);
        let kills = if self.has_transactions() {
            rng.u8(..4)
        } else {
            0
        };
        let place = (kills > 0 || self.has_transactions() && rng.bool()).then(|| directory.path());
        if self.is_bounded {
            self.send(&mut unsent, usize::MAX);
        }
        let mut last_ready = 0;
        for _ in 0..kills {
            last_ready += rng.u64(1..8);
            let run = start(self.topology(rng, place, last_ready, add));
            for _ in 0..rng.u8(1..5) {
                self.has_outage.store(rng.u8(..5) == 0, SeqCst);
                run.advance(ms(rng.i64(0..40)));
                self.send(&mut unsent, rng.usize(..=self.events.len() / 4));
                run.advance(ms(rng.i64(-20..40).max(0)));
            }
            assert_eq!(causes(&run), [""; 0]);
            kill(run);
            self.has_outage.store(false, SeqCst);
        }

        let t = self.topology(rng, place, u64::MAX, add);
        // Only the real clock has several threads.
        if rng.u8(..6) == 0 {
            self.send(&mut unsent, usize::MAX);
            run(t);
            return;
        }
        let mut run = start(t);
        while !unsent.is_empty() {
            self.send(&mut unsent, rng.usize(1..30));
            run.advance(ms(rng.i64(0..40)));
        }
        run.finish().unwrap();
        assert_eq!(causes(&run), [""; 0]);
    }

    fn has_transactions(&self) -> bool {
        self.guarantee == Guarantee::ExactlyOnce
    }

    fn send(&self, unsent: &mut &[Event], most: usize) {
        for event in unsent.split_off(..most.min(unsent.len())).unwrap() {
            self.inputs[event.side].send([event.id]);
        }
        if unsent.is_empty() {
            self.inputs.iter().for_each(|input| input.end());
        }
    }

    fn topology(
        &self,
        rng: &mut Rng,
        place: Option<&Path>,
        last_ready: u64,
        add: &dyn Fn(&Build<'_>),
    ) -> Topology {
        let t = place.map_or_else(in_memory, stored_in);
        t.guarantee(self.guarantee)
            .transactions_in_flight(rng.usize(1..5));
        let all = self.events;
        let event = move |id: &u32| *all.iter().find(|event| event.id == *id).unwrap();
        let policy = WatermarkPolicy::lag(ms(self.lag)).idle_after(Duration::MAX);
        let source = |(side, input): (usize, &&'static Input)| {
            let mut numbers = input.source().ready_if(move |of| of.id <= last_ready);
            if self.has_transactions() && rng.u8(..4) > 0 {
                numbers = numbers.batches_of(rng.usize(2..20));
            }
            if rng.bool() {
                numbers = numbers.opaque();
            }
            let ids = t.source(&format!("ids-{side}"), Finite(numbers, self.is_bounded));
            let ids = ids
                .parallelism(rng.usize(1..4))
                .event_time(move |id| event(id).time, policy);
            ids.map(&format!("events-{side}"), event)
        };
        let events = self.inputs.iter().enumerate().map(source).collect();
        add(&Build {
            events,
            is_last: last_ready == u64::MAX,
            rng: rng.fork().into(),
        });

        if self.has_transactions() && rng.bool() {
            let (retry, panic) = (rng.u64(1..40), rng.u64(1..40));
            inject(&t, "op", move |call| {
                assert!(call != panic, "injected");
                retry_if(call == retry)
            });
        }
        t
    }
}
