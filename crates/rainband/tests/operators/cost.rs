//! State is freed, and overlap costs nothing.

use std::sync::Arc;

use rainband::aggregate::{collect, combiner};
use rainband::testing::Feed;
use rainband::{Grouped, Stream, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

#[test]
fn the_merges_for_a_result_do_not_grow_with_the_overlap() {
    // A slide that does not divide the length has two panes.
    for (length, most) in [(8, 3), (64, 3), (512, 3), (9, 5), (513, 5)] {
        let (t, merges) = (topology(), shared::<Counter>());
        // With one tuple in each pane, every call is a merge.
        let counted = combiner(|_: &u32| (), |(), ()| _ = merges.bump());
        let input = Input::of(1, (0..4000).step_by(2 - length as usize % 2));
        let windows = Windows::sliding(ms(length), ms(2));
        windowed(timed(&t, input.source(), lag(0)), windows).aggregate("windows", counted);
        let results = complete(t)["windows"].counts.emitted;
        assert!(
            results >= 2000 && merges.get() <= most * results,
            "{length}: {}",
            merges.get()
        );
    }
}

/// A time, and a share in something that counts its owners. It is its own key.
type Tracer = (u32, Arc<()>);

fn own(tracers: Stream<'_, Tracer>) -> Grouped<'_, Tracer, Tracer> {
    tracers.key_by(|tracer| tracer)
}

/// How many copies of 1,000 tuples there are if the watermark has passed few of them, and if most.
fn copies(add: &dyn Fn(Stream<'_, Tracer>)) -> [usize; 2] {
    [1000, 0].map(|delay| {
        let (t, feed, owners) = (topology(), Feed::new(), Arc::new(()));
        let weak = Arc::downgrade(&owners);
        let times = t
            .spout("times", feed.spout())
            .event_time(OWN_TIME, lag(delay));
        add(times.map("tracers", move |&n| (n, weak.upgrade().unwrap())));
        let run = start(t);
        // The engine keeps a few spent batches, so they must be small.
        for first in (0..1000).step_by(10) {
            feed.send(first..first + 10);
            run.settle();
        }
        Arc::strong_count(&owners)
    })
}

#[test]
fn tuples_and_keys_are_freed_when_the_watermark_has_passed() {
    let time: fn(&Tracer) -> u32 = |tracer| tracer.0;
    let window = |windows: Windows| {
        copies(&|all| {
            _ = own(all)
                .window(windows.clone(), time)
                .aggregate("op", collect())
        })
    };
    let counts = [
        window(tens()),
        window(Windows::sliding(ms(25), ms(10))),
        window(Windows::sessions(ms(10))),
        copies(&|all| _ = own(all).buffered_window::<_, ()>("op", ms(25), ms(10), time, |_, _| {})),
        copies(&|all| {
            _ = own(all)
                .outer_join(own(all))
                .within("op", ms(5), ms(20), time, time)
        }),
        copies(&|all| _ = own(all).in_time_order("op", time)),
    ];
    assert!(
        counts
            .iter()
            .all(|&[open, closed]| open >= 2000 && closed < 800),
        "{counts:?}"
    );
}

#[test]
fn closed_windows_leave_the_state_directory() {
    let stored = |delay| {
        let (directory, input) = (tempfile::tempdir().unwrap(), Input::new(1));
        let t = stored_in(&directory);
        gather(windowed(
            timed(&t, input.source().batches_of(1000), lag(delay)),
            tens(),
        ));
        let run = start(t);
        deliver(&run, input, 0..40_000);
        run.advance(SECOND);
        assert_eq!(run.summary()["windows"].counts.executed, 40_000);
        kill(run);
        let files = std::fs::read_dir(&directory).unwrap();
        files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum::<u64>()
    };
    let (closed, open) = (stored(0), stored(1_000_000));
    assert!(closed * 4 < open, "{closed} and {open} bytes");
}
