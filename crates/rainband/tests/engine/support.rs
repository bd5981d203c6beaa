//! Ways to run a topology under a watchdog, and components made of closures.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use rainband::testing::TestRun;
use rainband::{
    Bolt, Error, Failure, Next, Output, Running, Spout, SpoutOutput, State, Summary, Task, Token,
    Topology, Transient, Tuple,
};

pub const MILLISECOND: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);
/// Only a test that hangs gets this far.
const WATCHDOG: Duration = Duration::from_secs(60);

/// A topology with two threads, whatever the machine has.
pub fn topology() -> Topology {
    let t = Topology::new();
    t.threads(2);
    t.dead_letters(concat!(env!("CARGO_TARGET_TMPDIR"), "/unexpected.jsonl"));
    t
}

/// Runs on the real clock, to an end without an error or a dead letter.
#[track_caller]
pub fn run(t: Topology) -> Summary {
    let summary = finish(t.start().unwrap()).unwrap();
    assert_eq!(summary.dead_letters(), 0, "{summary}");
    summary
}

pub fn finish(running: Running) -> Result<Summary, Error> {
    let started = Instant::now();
    running.wait_with(|run| assert!(started.elapsed() < WATCHDOG, "hung\n{}", run.summary()))
}

/// Starts on the fake clock.
#[track_caller]
pub fn start(t: Topology) -> TestRun {
    TestRun::start(t).unwrap()
}

/// Runs on the fake clock, and returns the message of the error that it ends in.
#[track_caller]
pub fn error_of(t: Topology) -> String {
    start(t).finish().unwrap_err().to_string()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// The cause of each dead letter.
pub fn causes(run: &TestRun) -> Vec<String> {
    run.dead_letters().into_iter().map(|l| l.cause).collect()
}

/// A value for a test and its components to share. It is leaked so that closures can copy it.
pub fn shared<T: Default>() -> &'static T {
    Box::leak(Box::default())
}

pub struct Log<T>(Mutex<Vec<T>>);

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Log<T> {
    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Adds one, and returns the new count.
    pub fn bump(&self) -> u64 {
        self.0.fetch_add(1, SeqCst) + 1
    }

    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, SeqCst);
    }

    pub fn get(&self) -> u64 {
        self.0.load(SeqCst)
    }
}

/// Blocks the threads that come to it, until it is opened.
#[derive(Default)]
pub struct Gate {
    pub arrivals: Counter,
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    pub fn pass(&self) {
        self.arrivals.bump();
        let is_open = self.is_open.lock().unwrap();
        drop(self.opened.wait_while(is_open, |is_open| !*is_open));
    }

    pub fn open(&self) {
        *self.is_open.lock().unwrap() = true;
        self.opened.notify_all();
    }

    /// For a component on the fake clock, which must not block.
    pub fn retry_while_shut(&self) -> Result<(), Failure> {
        match *self.is_open.lock().unwrap() {
            true => Ok(()),
            false => Err(Failure::retry("down")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook<T = u32> {
    Open,
    Execute(T),
    Tick,
    Flush,
    Close,
}

type Hooks<I, O, S> = dyn Fn(Hook<I>, &mut S, &mut Output<O>) -> Result<(), Failure> + Send + Sync;

pub struct FnBolt<I, O, S>(Box<Hooks<I, O, S>>);

/// A bolt whose hooks all go to one closure.
pub fn bolt_with<I: Tuple, O: Tuple, S: State>(
    hooks: impl Fn(Hook<I>, &mut S, &mut Output<O>) -> Result<(), Failure> + Send + Sync + 'static,
) -> FnBolt<I, O, S> {
    FnBolt(Box::new(hooks))
}

/// As [`bolt_with`], from numbers to numbers and without state.
pub fn bolt(
    hooks: impl Fn(Hook, &mut Output<u32>) -> Result<(), Failure> + Send + Sync + 'static,
) -> FnBolt<u32, u32, ()> {
    bolt_with(move |hook, (), out| hooks(hook, out))
}

/// Emits each input with the index of the task that got it.
pub fn stamp<T: Tuple>() -> FnBolt<T, (usize, T), ()> {
    bolt_with(|hook, (), out| {
        if let Hook::Execute(input) = hook {
            out.emit((out.task_id().index(), input));
        }
        Ok(())
    })
}

/// Holds every input, and leaves its token to the test.
pub fn holder(tokens: &'static Log<Token>) -> FnBolt<u32, u32, ()> {
    bolt(move |hook, out| {
        if let Hook::Execute(_) = hook {
            tokens.push(out.hold());
        }
        Ok(())
    })
}

/// Holds up to `size` inputs, and then or on `flush` emits their sum, anchored to all of them.
pub fn summer(size: usize) -> impl Bolt<In = u32, Out = u32, State = Held> {
    bolt_with(move |hook, held: &mut Held, out| {
        if let Hook::Execute(n) = hook {
            held.push((n, out.hold()));
        }
        if held.len() == size || hook == Hook::Flush && !held.is_empty() {
            let sum = held.iter().map(|(n, _)| n).sum();
            out.emit_anchored(held.iter_mut().map(|(_, token)| token), sum);
            held.drain(..).for_each(|(_, token)| token.ack());
        }
        Ok(())
    })
}

pub type Held = Transient<Vec<(u32, Token)>>;

impl<I: Tuple, O: Tuple, S: State> FnBolt<I, O, S> {
    fn call(&self, hook: Hook<I>, task: &mut Task<Self>) -> Result<(), Failure> {
        (self.0)(hook, &mut task.state, &mut task.out)
    }
}

impl<I: Tuple, O: Tuple, S: State> Bolt for FnBolt<I, O, S> {
    type In = I;
    type Out = O;
    type State = S;

    fn open(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.call(Hook::Open, task)
    }

    fn execute(&self, input: &I, task: &mut Task<Self>) -> Result<(), Failure> {
        self.call(Hook::Execute(input.clone()), task)
    }

    fn tick(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.call(Hook::Tick, task)
    }

    fn flush(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.call(Hook::Flush, task)
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.call(Hook::Close, task)
    }
}

pub struct FnSpout<T, F> {
    next: F,
    calls: u32,
    tuple: PhantomData<T>,
}

/// A spout whose `next` is a closure, which gets the number of this instance's earlier calls.
pub fn spout<T: Tuple, F>(next: F) -> impl Fn() -> FnSpout<T, F> + Send + Sync
where
    F: Fn(u32, &mut SpoutOutput<T, ()>) -> Result<Next, Failure> + Copy + Send + Sync + 'static,
{
    move || FnSpout {
        next,
        calls: 0,
        tuple: PhantomData,
    }
}

impl<T: Tuple, F> Spout for FnSpout<T, F>
where
    F: Fn(u32, &mut SpoutOutput<T, ()>) -> Result<Next, Failure> + Send + 'static,
{
    type Out = T;
    type Id = ();

    fn next(&mut self, out: &mut SpoutOutput<T, ()>) -> Result<Next, Failure> {
        self.calls += 1;
        (self.next)(self.calls - 1, out)
    }
}

pub fn more_if(has_more: bool) -> Result<Next, Failure> {
    Ok(if has_more { Next::More } else { Next::Done })
}
