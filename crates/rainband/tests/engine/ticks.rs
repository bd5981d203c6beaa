//! Periodic calls to a bolt.

use rainband::testing::Feed;
use rainband::{Bolt, Failure};
use rainband_rig::wait_until;

use crate::support::*;

/// Passes its input on, and logs the second of each tick.
fn ticker(log: &'static Log<u64>) -> impl Bolt<In = u32, Out = u32, State = ()> {
    bolt(move |hook, out| {
        match hook {
            Hook::Execute(n) => out.emit(n),
            Hook::Tick => log.push(out.uptime().as_secs()),
            _ => {}
        }
        Ok(())
    })
}

#[test]
fn every_task_ticks_at_the_period_of_its_bolt() {
    let (t, [fast, slow, never]) = (topology(), shared::<[Log<u64>; 3]>());
    let quiet = t.spout("in", Feed::new().spout());
    let add = |name, log| t.bolt(name, ticker(log)).input(quiet.shuffle());
    add("fast", fast).tick_every(2 * SECOND).parallelism(2);
    add("slow", slow).tick_every(3 * SECOND);
    add("never", never);
    start(t).advance(7 * SECOND);
    assert_eq!(fast.take(), [2, 2, 4, 4, 6, 6]);
    assert_eq!(slow.take(), [3, 6]);
    assert_eq!(never.len(), 0);
}

#[test]
fn a_tick_that_fails_emits_nothing_and_the_next_one_comes() {
    let t = topology();
    let moody = bolt(|hook, out| {
        if hook != Hook::Tick {
            return Ok(());
        }
        let second = out.uptime().as_secs() as u32;
        out.emit(second);
        match second {
            2 => Err(Failure::retry("down")),
            4 => Err(Failure::reject("odd")),
            5 => panic!("oops"),
            _ => Ok(()),
        }
    });
    let quiet = t.spout("in", Feed::new().spout());
    let moody = t.bolt("bolt", moody).tick_every(SECOND);
    let emitted = moody.input(quiet.shuffle()).collect("out");
    let run = start(t);
    run.advance(2 * SECOND);
    assert!(!run.summary().is_healthy());
    run.advance(4 * SECOND);
    assert!(run.summary().is_healthy());
    assert_eq!(emitted.take(), [1, 3, 6]);
    assert_eq!(causes(&run), ["in tick: odd", "in tick: panicked: oops"]);
}

// Storm's ticks stopped for good once its timer was stuck on a full queue:
// https://github.com/apache/storm/issues/4141
#[test]
fn ticks_go_on_while_queues_are_full() {
    let (t, database) = (topology(), shared::<Gate>());
    let [jammed, other] = shared::<[Log<u64>; 2]>();
    let flood = t.spout("flood", Feed::of(0..50_000).untracked_spout());
    t.bolt("jammed", ticker(jammed))
        .tick_every(SECOND)
        .input(flood.shuffle())
        .for_each("store", move |_| database.retry_while_shut());
    t.bolt("other", ticker(other))
        .tick_every(SECOND)
        .input(flood.shuffle());
    let mut run = start(t);
    run.advance(10 * SECOND);
    assert!(run.summary()["flood"].counts.emitted < 50_000);
    assert_eq!(jammed.take(), sorted(1..=10));
    assert_eq!(other.take(), sorted(1..=10));
    database.open();
    assert_eq!(run.finish().unwrap()["store"].counts.acked, 50_000);
}

// The other half of https://github.com/apache/storm/issues/4141
#[test]
fn a_blocked_bolt_stops_no_other_ticks_and_skips_its_own() {
    const PERIOD_MS: u32 = 5;
    let (t, gate, feed) = (topology(), shared::<Gate>(), Feed::new());
    let (periods, others) = (shared::<Log<u128>>(), shared::<Log<u64>>());
    let blocked = bolt(move |hook, out| {
        match hook {
            Hook::Execute(_) => gate.pass(),
            Hook::Tick => periods.push(out.uptime().as_millis() / u128::from(PERIOD_MS)),
            _ => {}
        }
        Ok(())
    });
    let (numbers, period) = (t.spout("in", feed.spout()), PERIOD_MS * MILLISECOND);
    t.bolt("blocked", blocked)
        .tick_every(period)
        .input(numbers.shuffle());
    t.bolt("other", ticker(others))
        .tick_every(period)
        .input(numbers.shuffle());
    feed.send(0..1000);
    let running = t.start().unwrap();
    wait_until(|| gate.arrivals.get() == 1);
    others.take();
    wait_until(|| others.len() >= 10);
    periods.take();
    gate.open();
    wait_until(|| periods.len() >= 3);
    feed.end();
    finish(running).unwrap();
    let periods = periods.take();
    assert!(periods.is_sorted_by(|a, b| a < b), "a flood: {periods:?}");
}
