//! On random topologies, a spout hears exactly one outcome for each emit, and the right one.

use std::collections::BTreeSet;

use fastrand::Rng;
use rainband::testing::Feed;
use rainband::{Bolt, Failure, Stream, StreamId, Token, Topology, Transient};

use crate::support::*;

/// The roots that a tuple descends from by anchors.
type Roots = Vec<u32>;
type State = (Transient<Option<Rng>>, Transient<Vec<(Roots, Token)>>);

const SIDE: StreamId<Roots> = StreamId::new("side");
const ROOTS_PER_SPOUT: u32 = 150;

/// Forks, joins, drops and fails at random, and logs the roots that it has doomed.
fn wild(seed: u64, doomed: &'static Log<u32>) -> impl Bolt<In = Roots, Out = Roots, State = State> {
    bolt_with(move |hook: Hook<Roots>, (rng, held): &mut State, out| {
        let rng = rng.get_or_insert_with(|| Rng::with_seed(seed + out.task_id().index() as u64));
        let doom = |roots: &Roots| roots.iter().for_each(|&root| doomed.push(root));
        if let Hook::Execute(roots) = &hook {
            for _ in 0..rng.u8(..3) {
                match rng.u8(..5) {
                    0 => out.emit_unanchored(Roots::new()),
                    1 => out.emit_to(SIDE, roots.clone()),
                    _ => out.emit(roots.clone()),
                }
            }
            match rng.u8(..100) {
                0 if !roots.is_empty() => {
                    doom(roots);
                    return Err(Failure::retry("at random"));
                }
                1 => {
                    doom(roots);
                    drop(out.hold());
                }
                2 => return Err(Failure::reject("at random")),
                3..30 => held.push((roots.clone(), out.hold())),
                _ => {}
            }
        }
        if hook == Hook::Flush || held.len() > rng.usize(..5) {
            let all = BTreeSet::from_iter(held.iter().flat_map(|(roots, _)| roots).copied());
            out.emit_anchored(held.iter_mut().map(|(_, t)| t), Vec::from_iter(all));
            for (roots, token) in held.drain(..) {
                if rng.u8(..50) == 0 {
                    doom(&roots);
                    token.fail();
                } else {
                    token.ack();
                }
            }
        }
        Ok(())
    })
}

fn build(t: &Topology, rng: &mut Rng, doomed: &'static Log<u32>) -> Vec<Feed<Roots>> {
    t.threads(rng.usize(1..=3)).reject_limit(1.0);
    let (mut feeds, mut streams) = (Vec::new(), Vec::<Stream<'_, Roots>>::new());
    for at in 0..rng.u32(1..=2) {
        let feed = Feed::of((0..ROOTS_PER_SPOUT).map(|n| vec![at * ROOTS_PER_SPOUT + n]));
        let spout = t.spout(&format!("spout-{at}"), feed.spout());
        let limit = [1, 7, 1000][rng.usize(..3)];
        streams.push(*spout.max_pending(limit).parallelism(rng.usize(1..=3)));
        feeds.push(feed);
    }
    for at in 0..rng.usize(1..=5) {
        let bolt = t.bolt(&format!("bolt-{at}"), wild(rng.u32(..).into(), doomed));
        let mut bolt = bolt.parallelism(rng.usize(1..=3));
        rng.shuffle(&mut streams);
        for input in streams.iter().take(rng.usize(1..=3)) {
            bolt = match rng.u8(..7) {
                0 => bolt.input(input.shuffle()),
                1 => bolt.input(input.none()),
                2 => bolt.input(input.fields(|roots| roots)),
                3 => bolt.input(input.partial_key(|roots| roots)),
                4 => bolt.input(input.all()),
                5 => bolt.input(input.global()),
                _ => bolt.input(input.custom(|r, tasks, to| to.extend(r.len() % 2..tasks))),
            };
        }
        streams.extend([*bolt, bolt.stream(SIDE)]);
    }
    feeds
}

fn check(seed: u64, run: impl FnOnce(Topology) -> rainband::Summary) {
    let (t, doomed) = (topology(), shared());
    let feeds = build(&t, &mut Rng::with_seed(seed), doomed);
    let summary = run(t);
    let doomed = BTreeSet::from_iter(doomed.take());
    let all = 0..feeds.len() as u32 * ROOTS_PER_SPOUT;
    let (failed, acked): (Roots, Roots) = all.partition(|root| doomed.contains(root));
    let heard =
        |outcome: fn(&Feed<Roots>) -> Vec<Roots>| sorted(feeds.iter().flat_map(outcome)).concat();
    assert_eq!(heard(Feed::failed), failed, "seed {seed}\n{summary}");
    assert_eq!(heard(Feed::acked), acked, "seed {seed}\n{summary}");
    let timed_out = summary.components.iter().any(|c| c.counts.timed_out > 0);
    assert!(!timed_out, "seed {seed}\n{summary}");
}

#[test]
fn a_root_fails_if_any_descendant_does_and_is_acked_otherwise() {
    for seed in 0..100 {
        check(seed, |t| start(t).finish().unwrap());
    }
}

#[test]
fn the_same_holds_on_several_threads() {
    let directory = tempfile::tempdir().unwrap();
    for seed in 100..130 {
        check(seed, |t| {
            t.dead_letters(directory.path().join("letters"));
            finish(t.start().unwrap()).unwrap()
        });
    }
}
