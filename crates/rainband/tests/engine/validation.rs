//! Wrong topologies are refused before anything runs, with the name of what is wrong.

use std::time::Duration;

use rainband::testing::Feed;
use rainband::{Bolt, Error, SpoutHandle, StreamId, Topology, TopologyError};

use crate::support::*;

fn idle() -> impl Bolt<In = u32, Out = u32, State = ()> {
    bolt(|_, _| Ok(()))
}

/// The message with which a topology that has the spout `in` is refused.
#[track_caller]
fn refusal(build: impl for<'t> FnOnce(&'t Topology, SpoutHandle<'t, u32>)) -> String {
    let t = topology();
    build(&t, t.spout("in", Feed::of([1]).spout()));
    let error = t.validate().unwrap_err();
    assert!(matches!(t.start(), Err(Error::Topology(same)) if same == error));
    error.to_string()
}

#[test]
fn an_empty_topology() {
    assert_eq!(topology().validate(), Err(TopologyError::Empty));
}

#[test]
fn a_name_that_is_taken_or_empty() {
    let named = |name| refusal(|_, s| _ = s.then(name, idle()));
    assert_eq!(named("in"), "two components are named `in`");
    assert_eq!(named(" "), "a component has an empty name");
}

#[test]
fn a_bolt_without_input() {
    let message = refusal(|t, _| _ = t.bolt("lonely", idle()));
    assert_eq!(message, "bolt `lonely` has no input");
}

#[test]
fn no_tasks_or_too_many() {
    for tasks in [0, 1025] {
        assert_eq!(
            refusal(|_, s| _ = s.then("b", idle()).parallelism(tasks)),
            format!("`b` has parallelism {tasks}; it must be from 1 to 1024")
        );
    }
}

// In Storm, two bolts that feed each other deadlock once their queues fill:
// https://github.com/apache/storm/issues/7419
#[test]
fn a_cycle_with_the_bolts_that_form_it() {
    let message = refusal(|t, s| {
        let after = t.bolt("after", idle());
        let a = t.bolt("a", idle()).input(s.shuffle());
        let c = a.then("b", idle()).then("c", idle());
        a.input(c.shuffle());
        after.input(c.shuffle());
    });
    assert!(message.starts_with("a cycle"), "{message}");
    assert!(message.ends_with(": `c` -> `a` -> `b` -> `c`"), "{message}");
}

#[test]
fn a_bolt_that_feeds_itself() {
    let message = refusal(|t, s| {
        let a = t.bolt("a", idle()).input(s.shuffle());
        let own = a.shuffle();
        a.input(own);
    });
    assert!(message.ends_with(": `a` -> `a`"), "{message}");
}

#[test]
fn a_stream_that_is_read_in_ways_that_conflict() {
    let twice = refusal(|t, s| _ = t.bolt("b", idle()).input(s.all()).input(s.global()));
    assert_eq!(twice, "`in`: its stream `default` is an input of `b` twice");

    let mixed = refusal(|_, s| {
        s.direct().then("a", idle());
        s.shuffle().then("b", idle());
    });
    let problem = "is read both directly and by another grouping";
    assert_eq!(mixed, format!("`in`: its stream `default` {problem}"));

    for name in ["default", "side"] {
        let types = refusal(|_, s| {
            s.stream(StreamId::<u32>::new(name)).collect("a");
            s.stream(StreamId::<char>::new(name)).collect("b");
        });
        let problem = "is given two different tuple types";
        assert_eq!(types, format!("`in`: its stream `{name}` {problem}"));
    }
}

#[test]
fn a_setting_out_of_range() {
    let ticking = |t: &Topology| {
        _ = t
            .bolt("b", idle())
            .tick_every(Duration::ZERO)
            .input(t.spout("other", Feed::new().spout()).all())
    };
    for (message, expected) in [
        (refusal(|_, s| _ = s.max_pending(0)), "`in`: its pending"),
        (refusal(|t, _| ticking(t)), "`b`: its tick period"),
        (refusal(|t, _| _ = t.timeout(Duration::ZERO)), "the timeout"),
        (refusal(|t, _| _ = t.threads(0)), "the number of threads"),
        (refusal(|t, _| _ = t.reject_limit(90.0)), "the reject limit"),
    ] {
        assert!(message.starts_with(expected), "{message}");
    }
}
