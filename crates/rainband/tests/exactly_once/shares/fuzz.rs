//! Hands running workers mutants of the frames that they send each other.

use std::sync::Arc;

use rainband::Windows;
use rainband::aggregate::count;
use rainband_fuzz::{mutate, rounds};
use rainband_rig::wait_until;

use super::crew::{Crew, layout};
use crate::kit::*;
use crate::support::*;

#[test]
#[ignore = "for `cargo xtask fuzz`, as its samples come from a live run, which no seed repeats"]
fn fuzz_frames_between_workers() {
    let start = |input: &'static Input| {
        let build = move || {
            let t = topology();
            t.source("numbers", input.source())
                .event_time(|&n| i64::from(n), SECOND)
                .fields_with(|n| n % 4)
                .window(Windows::tumbling(SECOND), |&n| i64::from(n))
                .aggregate("seconds", count());
            t
        };
        let layout = layout(&[("numbers", &[0, 1]), ("seconds", &[1, 0])]);
        Crew::start(build, 2, layout, &Arc::default())
    };
    let crew = start(Input::of(2, 0..100));
    let heard = crew.heard.clone();
    crew.finish().into_iter().for_each(|end| _ = end.unwrap());
    let frames = heard.lock().unwrap().clone();
    rounds(5, |random| {
        let crew = start(Input::new(2));
        let is_broken = |worker| crew.terminal(worker).is_broken();
        wait_until(|| crew.terminal(1).progress().0 || is_broken(0) || is_broken(1));
        for _ in 0..8 {
            let (to, frame) = random.choice(&frames).unwrap();
            let mutant = mutate(frame.clone(), random);
            crew.terminal(*to).receive(1 - to, &mutant);
        }
        let is_accepted = !is_broken(0) && !is_broken(1);
        (0..2).for_each(|worker| crew.terminal(worker).interrupt("it is over".into()));
        crew.finish();
        is_accepted
    });
}
