//! Which hooks are called, and in what order.

use rainband::testing::Feed;
use rainband::{Failure, Next, Spout, SpoutOutput};

use crate::support::*;

/// Logs its hooks. It emits one tuple, and then ends or waits for ever.
#[derive(Clone, Copy)]
struct Diarist {
    log: &'static Log<&'static str>,
    then: Next,
    open: fn(usize) -> Result<(), Failure>,
    close: fn() -> Result<(), Failure>,
}

impl Diarist {
    fn new(then: Next) -> Self {
        Self {
            log: shared(),
            then,
            open: |_| Ok(()),
            close: || Ok(()),
        }
    }

    fn topology(self) -> rainband::Topology {
        let t = topology();
        t.spout("in", move || self).for_each("out", |_| Ok(()));
        t
    }
}

impl Spout for Diarist {
    type Out = u32;
    type Id = ();

    fn open(&mut self, _: &mut SpoutOutput<u32, ()>) -> Result<(), Failure> {
        self.log.push("open");
        (self.open)(self.log.len())
    }

    fn activate(&mut self) {
        self.log.push("activate");
    }

    fn next(&mut self, out: &mut SpoutOutput<u32, ()>) -> Result<Next, Failure> {
        self.log.push("next");
        out.emit_with_id(1, ());
        Ok(self.then)
    }

    fn ack(&mut self, (): (), _: &mut SpoutOutput<u32, ()>) {
        self.log.push("ack");
    }

    fn deactivate(&mut self) {
        self.log.push("deactivate");
    }

    fn close(&mut self) -> Result<(), Failure> {
        self.log.push("close");
        (self.close)()
    }
}

#[test]
fn a_spout_closes_after_its_last_ack() {
    let spout = Diarist::new(Next::Done);
    run(spout.topology());
    let expected = ["open", "activate", "next", "ack", "deactivate", "close"];
    assert_eq!(spout.log.take(), expected);
}

#[test]
fn a_spout_hears_each_change_of_activity_once() {
    let spout = Diarist::new(Next::After(std::time::Duration::MAX));
    let mut run = start(spout.topology());
    assert_eq!(spout.log.take(), ["open", "activate", "next", "ack"]);
    for _ in 0..2 {
        run.deactivate();
        run.settle();
    }
    assert_eq!(spout.log.take(), ["deactivate"]);
    run.activate();
    run.settle();
    assert_eq!(spout.log.take(), ["activate"]);
    run.stop();
    run.finish().unwrap();
    assert_eq!(spout.log.take(), ["deactivate", "close"]);
}

#[test]
fn a_spout_is_opened_again_after_a_retry() {
    let mut spout = Diarist::new(Next::Done);
    spout.open = |call| match call {
        ..3 => Err(Failure::retry("down")),
        _ => Ok(()),
    };
    assert!(start(spout.topology()).finish().unwrap().is_healthy());
    assert_eq!(spout.log.take()[..4], ["open", "open", "open", "activate"]);
}

#[test]
fn a_spout_that_cannot_open_ends_the_run_and_is_not_closed() {
    let mut spout = Diarist::new(Next::Done);
    spout.open = |_| Err(Failure::reject("no such topic"));
    assert_eq!(error_of(spout.topology()), "`in`: no such topic");
    assert_eq!(spout.log.take(), ["open"]);
}

#[test]
fn a_spout_that_cannot_close_fails_the_run() {
    let mut spout = Diarist::new(Next::Done);
    spout.close = || Err(Failure::retry("disk full"));
    assert_eq!(error_of(spout.topology()), "`in`: in close: disk full");
}

#[test]
fn a_spout_is_asked_again_after_the_time_that_it_names() {
    let (t, times) = (topology(), shared::<Log<_>>());
    let poll = spout::<u32, _>(move |_, out| {
        times.push(out.uptime().as_secs());
        Ok(Next::After(5 * SECOND))
    });
    t.spout("in", poll);
    start(t).advance(17 * SECOND);
    assert_eq!(times.take(), [0, 5, 10, 15]);
}

#[test]
fn an_idle_spout_is_asked_every_20_ms() {
    let (t, calls) = (topology(), shared::<Counter>());
    let idle = spout::<u32, _>(move |_, _| {
        calls.bump();
        Ok(Next::Idle)
    });
    t.spout("in", idle);
    let run = start(t);
    run.advance(SECOND);
    let before = calls.get();
    run.advance(SECOND);
    assert_eq!(calls.get() - before, 50);
}

#[test]
fn each_task_of_a_bolt_opens_executes_flushes_and_closes() {
    use Hook::*;
    let (t, logs) = (topology(), shared::<[Log<Hook>; 3]>());
    let numbers = t.spout("in", Feed::of([1, 2]).spout());
    let diarist = bolt(move |hook, out| {
        logs[out.task_id().index()].push(hook);
        Ok(())
    });
    t.bolt("bolt", diarist).parallelism(3).input(numbers.all());
    run(t);
    for log in logs {
        assert_eq!(log.take(), [Open, Execute(1), Execute(2), Flush, Close]);
    }
}

#[test]
fn what_a_bolt_emits_in_any_hook_arrives_before_its_reader_closes() {
    use Hook::*;
    let (t, log) = (topology(), shared::<Log<Hook>>());
    let writer = bolt(|hook, out| {
        out.emit(match hook {
            Open => 0,
            Execute(n) => n,
            Tick | Flush => 2,
            Close => 3,
        });
        Ok(())
    });
    let reader = bolt(move |hook, _| {
        log.push(hook);
        Ok(())
    });
    let numbers = t.spout("in", Feed::of([1]).spout());
    numbers.then("writer", writer).then("reader", reader);
    run(t);
    let inputs = [0, 1, 2, 3].map(Execute);
    assert_eq!(log.take(), [&[Open], &inputs[..], &[Flush, Close]].concat());
}

#[test]
fn a_bolt_takes_no_input_until_it_has_opened() {
    let (t, database, feed) = (topology(), shared::<Gate>(), Feed::of([1]));
    let store = bolt(move |hook, _| match hook {
        Hook::Open => database.retry_while_shut(),
        _ => Ok(()),
    });
    t.spout("in", feed.spout()).then("store", store);
    let mut run = start(t);
    run.advance(SECOND);
    let store = &run.summary()["store"];
    assert_eq!(store.trouble.as_deref(), Some("in open: down"));
    assert_eq!(store.counts.executed, 0);
    database.open();
    assert!(run.finish().unwrap().is_healthy());
    assert_eq!(feed.acked(), [1]);
}

#[test]
fn a_bolt_that_cannot_open_or_close_fails_the_run() {
    for (failing, name) in [(Hook::Open, "open"), (Hook::Close, "close")] {
        let t = topology();
        let store = bolt(move |hook, _| match hook == failing {
            true => Err(Failure::reject("denied")),
            false => Ok(()),
        });
        t.spout("in", Feed::of([1]).spout()).then("store", store);
        assert_eq!(error_of(t), format!("`store`: in {name}: denied"));
    }
}

#[test]
fn a_task_knows_its_place_in_the_topology() {
    let (t, log) = (topology(), shared::<Log<_>>());
    let numbers = t.spout("in", Feed::of([]).spout()).parallelism(3);
    let curious = bolt(move |hook, out| {
        if hook == Hook::Open {
            let others = ["in", "nobody"].map(|name| out.tasks_of(name).len());
            let (name, index) = (out.name(), out.task_id().index());
            log.push(format!("{name} {index}/{} {others:?}", out.parallelism()));
        }
        Ok(())
    });
    t.bolt("b", curious).parallelism(2).input(numbers.shuffle());
    run(t);
    assert_eq!(sorted(log.take()), ["b 0/2 [3, 0]", "b 1/2 [3, 0]"]);
}
