//! Tuple trees: anchors, tokens, timeouts and limits.

use rainband::testing::{Feed, TestRun};
use rainband::{Anchors, Failure, Next, Output, Spout, SpoutOutput, Stream, StreamId, Token};

use crate::support::*;

const SIDE: StreamId<u32> = StreamId::new("side");

/// A run whose last bolt holds all that reaches it.
struct Rig {
    run: TestRun,
    feed: Feed<u32>,
    tokens: &'static Log<Token>,
}

impl Rig {
    fn new(build: impl FnOnce(Stream<'_, u32>) -> Stream<'_, u32>) -> Self {
        let (t, feed, tokens) = (topology(), Feed::new(), shared());
        build(*t.spout("in", feed.spout())).then("hold", holder(tokens));
        let run = start(t);
        Self { run, feed, tokens }
    }

    fn send<const LEAVES: usize>(&self, roots: &[u32]) -> [Token; LEAVES] {
        self.feed.send(roots.iter().copied());
        self.run.settle();
        self.tokens.take().try_into().unwrap()
    }

    #[track_caller]
    fn expect(&self, acked: &[u32], failed: &[u32]) {
        self.run.settle();
        assert_eq!(sorted(self.feed.acked()), acked, "acked");
        assert_eq!(sorted(self.feed.failed()), failed, "failed");
    }
}

fn twice(&n: &u32, out: &mut Output<u32>) {
    out.emit(n);
    out.emit(n);
}

#[test]
fn a_root_is_acked_when_its_last_leaf_is() {
    let rig = Rig::new(|s| s.flat_map("a", twice).flat_map("b", twice));
    for leaf in rig.send::<4>(&[1]) {
        rig.expect(&[], &[]);
        leaf.ack();
    }
    rig.expect(&[1], &[]);
}

#[test]
fn a_root_fails_at_once_and_only_once_when_leaves_do() {
    let rig = Rig::new(|s| s.flat_map("a", twice).flat_map("b", twice));
    let [a, b, c, d] = rig.send(&[1]);
    a.ack();
    b.fail();
    rig.expect(&[], &[1]);
    c.fail();
    d.ack();
    rig.run.advance(60 * SECOND);
    rig.expect(&[], &[1]);
}

#[test]
fn each_copy_of_a_broadcast_is_a_leaf() {
    let relay = || {
        bolt(|hook, out| {
            if let Hook::Execute(n) = hook {
                out.emit(n);
            }
            Ok(())
        })
    };
    let rig = Rig::new(|s| s.all().then("relay", relay()).parallelism(3));
    for leaf in rig.send::<3>(&[1]) {
        rig.expect(&[], &[]);
        leaf.ack();
    }
    rig.expect(&[1], &[]);
}

#[test]
fn an_unanchored_tuple_is_no_part_of_the_tree() {
    let rig = Rig::new(|s| {
        s.flat_map("mixed", |&n, out| {
            out.emit_unanchored(n);
            out.emit(n);
            out.emit_unanchored(n);
        })
    });
    let leaves = rig.send::<3>(&[1]);
    let tracked = leaves.each_ref().map(Token::is_tracked);
    assert_eq!(tracked, [false, true, false]);
    let [before, anchored, _still_held] = leaves;
    before.fail();
    rig.expect(&[], &[]);
    anchored.ack();
    rig.expect(&[1], &[]);
}

#[test]
fn a_named_stream_takes_any_anchors() {
    let rig = Rig::new(|s| {
        let side = s.flat_map::<()>("side", |&n, out| {
            let mut tokens = [out.hold()];
            out.emit_with(SIDE, Anchors::None, n);
            out.emit_with(SIDE, Anchors::Input, n);
            out.emit_with(SIDE, Anchors::Tokens(&mut tokens), n);
            tokens.into_iter().for_each(Token::ack);
        });
        side.stream(SIDE)
    });
    let [loose, by_input, by_token] = rig.send(&[1]);
    loose.fail();
    by_input.ack();
    rig.expect(&[], &[]);
    by_token.ack();
    rig.expect(&[1], &[]);
}

#[test]
fn a_tuple_with_many_anchors_settles_all_of_their_roots() {
    let rig = Rig::new(|s| s.then("pairs", summer(2)).then("fours", summer(2)));
    let [first, second] = rig.send(&[1, 2, 3, 4, 5, 6, 7, 8]);
    rig.expect(&[], &[]);
    second.fail();
    rig.expect(&[], &[5, 6, 7, 8]);
    first.ack();
    rig.expect(&[1, 2, 3, 4], &[5, 6, 7, 8]);
}

#[test]
fn two_anchors_in_one_tree_do_not_cancel_out() {
    let rig = Rig::new(|s| s.flat_map("fork", twice).then("join", summer(2)));
    let [joined] = rig.send(&[1]);
    rig.expect(&[], &[]);
    joined.ack();
    rig.expect(&[1], &[]);
}

#[test]
fn tokens_are_settled_from_another_thread() {
    let (t, feed) = (topology(), Feed::of(0..2000));
    let (jobs, queue) = std::sync::mpsc::channel::<(u32, Token)>();
    let numbers = t.spout("in", feed.spout());
    numbers.flat_map::<()>("hand-over", move |&n, out| {
        jobs.send((n, out.hold())).unwrap();
    });
    std::thread::spawn(move || {
        for (n, token) in queue {
            if n < 1500 { token.ack() } else { token.fail() }
        }
    });
    assert_eq!(run(t)["in"].counts.timed_out, 0);
    assert_eq!(sorted(feed.acked()), sorted(0..1500));
    assert_eq!(sorted(feed.failed()), sorted(1500..2000));
}

#[test]
fn a_token_that_is_dropped_later_fails_its_tuple() {
    let rig = Rig::new(|s| s);
    drop(rig.send::<1>(&[1]));
    rig.expect(&[], &[1]);
}

#[test]
fn a_token_that_is_dropped_by_its_own_call_fails_its_tuple() {
    let rig = Rig::new(|s| s.flat_map("careless", |_, out| drop(out.hold())));
    let [] = rig.send(&[1]);
    rig.expect(&[], &[1]);
}

#[test]
fn an_input_that_is_held_and_then_rejected_is_not_also_failed() {
    let rig = Rig::new(|s| {
        s.process("picky", |_, out| {
            let _token = out.hold();
            Err(Failure::reject("bad"))
        })
    });
    let [] = rig.send(&[1]);
    rig.expect(&[1], &[]);
    assert_eq!(causes(&rig.run), ["bad"]);
}

#[test]
fn a_tree_times_out_after_30_seconds_and_a_late_ack_changes_nothing() {
    let rig = Rig::new(|s| s);
    let [late] = rig.send(&[1]);
    rig.run.advance(30 * SECOND - MILLISECOND);
    rig.expect(&[], &[]);
    rig.run.advance(MILLISECOND);
    rig.expect(&[], &[1]);
    assert_eq!(rig.run.summary()["in"].counts.timed_out, 1);

    let [_next] = rig.send(&[2]);
    late.ack();
    rig.expect(&[], &[1]);
}

#[test]
fn renewing_restarts_the_timeout_of_every_anchor() {
    let rig = Rig::new(|s| {
        s.topology().timeout(10 * SECOND);
        s.then("pairs", summer(2))
    });
    let [renewed, _left] = rig.send(&[1, 2, 3, 4]);
    rig.run.advance(8 * SECOND);
    renewed.renew();
    rig.run.advance(9 * SECOND);
    rig.expect(&[], &[3, 4]);
    rig.run.advance(2 * SECOND);
    rig.expect(&[], &[1, 2, 3, 4]);
}

#[test]
fn a_call_renews_the_input_in_hand() {
    let slow_to_open = bolt(|hook, out| {
        match hook {
            Hook::Open if out.uptime() < 15 * SECOND => return Err(Failure::retry("not yet")),
            Hook::Execute(n) => {
                out.renew();
                out.emit(n);
            }
            _ => {}
        }
        Ok(())
    });
    let rig = Rig::new(|s| s.then("renew", slow_to_open));
    let [] = rig.send(&[1]);
    rig.run.advance(44 * SECOND);
    rig.expect(&[], &[]);
    rig.run.advance(16 * SECOND);
    rig.expect(&[], &[1]);
}

#[test]
fn max_pending_is_never_overshot_even_by_a_burst() {
    let (t, tokens) = (topology(), shared::<Log<Token>>());
    let burst = spout(|_, out| {
        (0..5000).for_each(|n| out.emit_with_id(n, ()));
        more_if(false)
    });
    let numbers = t.spout("in", burst).max_pending(3).parallelism(2);
    numbers.then("hold", holder(tokens));
    let run = start(t);
    let mut held = tokens.take();
    assert_eq!(held.len(), 6);
    held.pop().unwrap().ack();
    held.pop().unwrap().fail();
    run.settle();
    assert_eq!(tokens.len(), 2);
}

#[test]
fn a_bolt_may_hold_many_tuples_without_being_asked_to_flush() {
    let rig = Rig::new(|s| s.then("sum", summer(5000)));
    let [] = rig.send(&[1; 4999]);
    let [sum] = rig.send(&[1]);
    sum.ack();
    rig.expect(&[1; 5000], &[]);
}

#[test]
fn flush_runs_when_held_tuples_keep_the_spout_at_its_limit_and_at_the_end() {
    let (t, feed) = (topology(), Feed::new());
    let numbers = t.spout("in", feed.spout()).max_pending(4);
    let sums = numbers.then("sum", summer(100)).collect("out");
    let mut run = start(t);
    feed.send([1; 10]);
    run.settle();
    assert_eq!(sums.take(), [4, 4]);
    feed.end();
    let summary = run.finish().unwrap();
    assert_eq!(sums.take(), [2]);
    assert_eq!(summary["in"].counts.acked, 10);
    assert!(summary.elapsed.is_zero());
}

#[test]
fn flush_works_its_way_through_a_chain_of_holders() {
    let t = topology();
    let numbers = t.spout("in", Feed::of([1; 10]).spout());
    let sums = numbers.then("a", summer(3)).then("b", summer(100));
    let sums = sums.collect("out");
    let summary = start(t).finish().unwrap();
    assert_eq!(sums.take().iter().sum::<u32>(), 10);
    assert_eq!(summary["in"].counts.acked, 10);
    assert!(summary.elapsed.is_zero());
}

/// Emits one tuple, and after each failure the next number: from `fail`, or else from `next`.
struct Persistent {
    from_fail: bool,
    due: Option<u32>,
}

impl Spout for Persistent {
    type Out = u32;
    type Id = u32;

    fn next(&mut self, out: &mut SpoutOutput<u32, u32>) -> Result<Next, Failure> {
        if let Some(n) = self.due.take() {
            out.emit_with_id(n, n);
        }
        Ok(Next::Done)
    }

    fn fail(&mut self, n: u32, out: &mut SpoutOutput<u32, u32>) {
        match self.from_fail {
            true => out.emit_with_id(n + 1, n + 1),
            false => self.due = Some(n + 1),
        }
    }
}

#[test]
fn a_spout_that_is_done_may_emit_again_after_a_failure() {
    for from_fail in [true, false] {
        let (t, due) = (topology(), Some(0));
        let numbers = t.spout("in", move || Persistent { from_fail, due });
        numbers.max_pending(1).for_each("picky", |&n| match n {
            ..3 => Err(Failure::retry("too small")),
            _ => Ok(()),
        });
        let counts = run(t)["in"].counts;
        assert_eq!((counts.emitted, counts.failed, counts.acked), (4, 3, 1));
    }
}
