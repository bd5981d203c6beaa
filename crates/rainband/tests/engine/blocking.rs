//! A component that blocks stalls nobody else, even when the topology has one thread.

use rainband::testing::Feed;
use rainband::{Next, Topology};
use rainband_rig::wait_until;

use crate::support::*;

/// Runs until `arrivals` tasks are at the gate, and shows that a second pipeline flows meanwhile.
fn flows_while_blocked(t: Topology, gate: &Gate, arrivals: u64) {
    let other = Feed::new();
    let numbers = t.threads(1).spout("other", other.spout());
    numbers.map("other-relay", |&n: &u32| n);
    let running = t.start().unwrap();
    wait_until(|| gate.arrivals.get() == arrivals);
    other.send(0..5000);
    other.end();
    wait_until(|| running.summary()["other"].counts.acked == 5000);
    gate.open();
    finish(running).unwrap();
}

#[test]
fn a_spout_that_sleeps_stalls_no_other_task() {
    let (t, gate) = (topology(), shared::<Gate>());
    let sleepy = spout::<u32, _>(move |_, _| {
        gate.pass();
        Ok(Next::Done)
    });
    t.spout("sleepy", sleepy);
    flows_while_blocked(t, gate, 1);
}

#[test]
fn what_a_spout_emitted_before_it_slept_flows_on() {
    let (t, gate, arrived) = (topology(), shared::<Gate>(), shared::<Counter>());
    let sleepy = spout(move |_, out| {
        (0..500).for_each(|n| out.emit_with_id(n, ()));
        gate.pass();
        Ok(Next::Done)
    });
    let numbers = t.threads(1).spout("sleepy", sleepy);
    numbers.flat_map::<()>("count", move |_, _| {
        arrived.bump();
    });
    let running = t.start().unwrap();
    wait_until(|| arrived.get() == 500);
    gate.open();
    assert_eq!(finish(running).unwrap()["sleepy"].counts.acked, 500);
}

#[test]
fn a_bolt_that_blocks_in_any_hook_stalls_no_other_task() {
    for blocking in [Hook::Open, Hook::Execute(1), Hook::Flush, Hook::Close] {
        let (t, gate) = (topology(), shared::<Gate>());
        let blocker = bolt(move |hook, _| {
            if hook == blocking {
                gate.pass();
            }
            Ok(())
        });
        t.spout("in", Feed::of([1]).spout()).then("block", blocker);
        flows_while_blocked(t, gate, 1);
    }
}

#[test]
fn more_tasks_than_threads_block_at_once() {
    let (t, gate) = (topology(), shared::<Gate>());
    let blocker = bolt(move |hook, _| {
        if let Hook::Execute(_) = hook {
            gate.pass();
        }
        Ok(())
    });
    let numbers = t.spout("in", Feed::of([1]).spout());
    numbers.all().then("block", blocker).parallelism(16);
    flows_while_blocked(t, gate, 16);
}

#[test]
fn a_spout_that_always_has_more_starves_nobody() {
    let (t, other) = (topology(), Feed::of(0..5000));
    let endless = spout(|n, out| {
        out.emit(n);
        Ok(Next::More)
    });
    t.threads(1).spout("endless", endless);
    t.spout("other", other.spout()).map("relay", |&n: &u32| n);
    let running = t.start().unwrap();
    wait_until(|| running.summary()["other"].counts.acked == 5000);
    running.stop();
    assert!(finish(running).unwrap()["endless"].counts.emitted > 0);
}
