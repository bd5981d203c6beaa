//! A panic in a user's function costs one tuple or one result, as a dead letter, and nothing else.

use rainband::aggregate::Aggregator;
use rainband::{Bolt, Extent, Failure, Guarantee, Output, Stream, Task, Time, Timeline, Windows};
use serde_json::{Value, json};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

/// Collects numbers, and panics on 13 in one of its steps.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Touchy {
    Add,
    Merge,
    Finish,
}

impl Aggregator<u32> for Touchy {
    type Partial = Vec<u32>;
    type Out = Vec<u32>;
    const COMBINES: bool = true;

    fn start(&self, n: &u32) -> Vec<u32> {
        let mut all = Vec::new();
        self.add(&mut all, n);
        all
    }

    fn add(&self, all: &mut Vec<u32>, n: &u32) {
        assert!(*self != Self::Add || *n != 13, "unlucky");
        all.push(*n);
    }

    fn merge(&self, all: &mut Vec<u32>, later: &Vec<u32>) {
        all.extend(later);
        assert!(*self != Self::Merge || !all.contains(&13), "unlucky");
    }

    fn finish(&self, all: Vec<u32>) -> Vec<u32> {
        assert!(*self != Self::Finish || !all.contains(&13), "unlucky");
        all
    }
}

type Add<'a> = &'a dyn Fn(Stream<'_, u32>) -> Stream<'_, Vec<u32>>;

/// Under each guarantee, and both when the watermark closes the windows and when the end does.
#[track_caller]
fn assert_outcome(numbers: &[u32], add: Add<'_>, expected: &[&[u32]], letters: usize) {
    for (guarantee, delay) in GUARANTEES.into_iter().flat_map(|g| [(g, 0), (g, 1000)]) {
        let (t, input) = (under(guarantee), Input::new(1));
        let results = add(timed(&t, input.source(), lag(delay))).collect("results");
        let mut run = start(t);
        deliver(&run, input, numbers.to_vec());
        input.end();
        run.finish().unwrap();
        let (case, causes) = (format!("{guarantee:?} with a lag of {delay}"), causes(&run));
        assert_eq!(sorted(results.take()), expected, "{case}");
        assert_eq!(causes.len(), letters, "{case}: {causes:?}");
        causes
            .iter()
            .for_each(|cause| assert_says(cause, &["unlucky"]));
    }
}

fn by_time(times: Stream<'_, u32>, windows: Windows, touchy: Touchy) -> Stream<'_, Vec<u32>> {
    *windowed(times, windows).process("windows", touchy, |window, out| out.emit(window.value))
}

fn by_count(
    times: Stream<'_, u32>,
    [length, slide]: [u32; 2],
    touchy: Touchy,
) -> Stream<'_, Vec<u32>> {
    let windows = times.over_all().count_window(length, slide);
    windows.process("windows", touchy, |(), numbers, out| out.emit(numbers))
}

#[test]
fn a_tuple_that_an_aggregator_cannot_add_is_in_no_window() {
    let (numbers, touchy) = ([1, 12, 13, 14, 25], Touchy::Add);
    let expected: &[&[u32]] = &[&[1], &[12, 14], &[25]];
    assert_outcome(
        &numbers,
        &|times| by_time(times, tens(), touchy),
        expected,
        1,
    );
    assert_outcome(
        &numbers,
        &|times| by_time(times, Windows::sessions(ms(5)), touchy),
        expected,
        1,
    );
    assert_outcome(
        &numbers,
        &|times| by_count(times, [2, 2], touchy),
        &[&[1, 12], &[14, 25]],
        1,
    );
    let batches: Add<'_> = &|times| {
        // Without transactions, a batch may end anywhere.
        let singly =
            |all: &Vec<u32>, out: &mut Output<_>| all.iter().for_each(|n| out.emit(vec![*n]));
        times.aggregate("batch", touchy).flat_map("singly", singly)
    };
    assert_outcome(&numbers, batches, &[&[1], &[12], &[14], &[25]], 1);
}

#[test]
fn a_tuple_that_has_no_time_is_in_no_window() {
    let time: Stamp = &|n| {
        if *n == 13 {
            panic!("unlucky")
        } else {
            (*n).into()
        }
    };
    for guarantee in GUARANTEES {
        let (t, input) = (under(guarantee), Input::new(1));
        let times = t.source("times", input.source()).event_time(time, lag(0));
        let watch = Watch::of(times.over_all().window(tens(), time));
        let run = start(t);
        deliver(&run, input, [13, 11, 12, 13, 14, 20]);
        assert_eq!(
            watch.closed(),
            [(10..20, vec![11, 12, 14])],
            "{guarantee:?}"
        );
        assert_eq!(rejected(&run), [13, 13]);
    }
}

#[test]
fn a_window_that_cannot_be_finished_costs_no_other_window_of_its_key() {
    let (numbers, touchy) = ([1, 12, 13, 25, 36], Touchy::Finish);
    let expected: &[&[u32]] = &[&[1], &[25], &[36]];
    assert_outcome(
        &numbers,
        &|times| by_time(times, tens(), touchy),
        expected,
        1,
    );
    assert_outcome(
        &numbers,
        &|times| by_time(times, Windows::sessions(ms(5)), touchy),
        expected,
        1,
    );
    assert_outcome(
        &numbers,
        &|times| by_count(times, [2, 2], touchy),
        &[&[1, 12], &[36]],
        1,
    );
}

#[test]
fn panes_that_cannot_be_merged_cost_only_the_windows_that_have_them() {
    let numbers = [1, 13, 25, 36, 47, 58];
    let expected: &[&[u32]] = &[&[1], &[25, 36, 47], &[36, 47, 58], &[47, 58], &[58]];
    for touchy in [Touchy::Merge, Touchy::Finish] {
        let sliding = || Windows::sliding(ms(30), ms(10));
        assert_outcome(
            &numbers,
            &|times| by_time(times, sliding(), touchy),
            expected,
            3,
        );
        assert_outcome(
            &numbers,
            &|times| by_count(times, [3, 1], touchy),
            &expected[..3],
            3,
        );
    }
}

/// Emits, and only then panics on 13.
fn show(numbers: Vec<u32>, out: &mut Output<Vec<u32>>) {
    out.emit(numbers.clone());
    Touchy::Finish.finish(numbers);
}

fn buffered(times: Stream<'_, u32>, extent: Extent) -> Stream<'_, Vec<u32>> {
    *times
        .over_all()
        .buffered_window("windows", extent, extent, OWN_TIME, |view, out| {
            if !view.tuples.is_empty() {
                show(view.tuples.iter().map(|(_, n)| *n).collect(), out);
            }
        })
}

#[test]
fn a_function_that_panics_on_a_result_costs_that_one_and_emits_nothing() {
    let numbers = [1, 12, 13, 25, 36];
    let expected: &[&[u32]] = &[&[1], &[25], &[36]];
    assert_outcome(
        &numbers,
        &|times| buffered(times, ms(10).into()),
        expected,
        1,
    );
    assert_outcome(
        &numbers,
        &|times| buffered(times, 2.into()),
        &[&[1, 12], &[36]],
        1,
    );
    assert_outcome(
        &numbers,
        &|times| {
            *windowed(times, tens()).process("windows", Touchy::Merge, |w, out| show(w.value, out))
        },
        expected,
        1,
    );
    assert_outcome(
        &[1, 13, 25, 36],
        &|times| {
            let add = |all: &mut Vec<u32>, n: &u32, _: &mut _| all.push(*n);
            times
                .fields_with(|n| n / 10)
                .fold_batch("batch", add, |_, all, out| show(all, out))
        },
        expected,
        1,
    );
}

/// Emits each number, which is its own key, when the watermark has passed it or the input ends.
struct Reminder {
    removes_first: bool,
    /// What may fail for 13.
    then: Box<dyn Fn() -> Outcome + Send + Sync>,
}

fn remind(
    times: Stream<'_, u32>,
    removes_first: bool,
    then: impl Fn() -> Outcome + Send + Sync + 'static,
) -> Stream<'_, Vec<u32>> {
    let reminder = Reminder {
        removes_first,
        then: Box::new(then),
    };
    times.key_by(|n| n).then("remind", reminder).parallelism(1)
}

impl Bolt for Reminder {
    type In = u32;
    type Out = Vec<u32>;
    type State = Timeline<u32, ()>;

    fn execute(&self, n: &u32, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.value();
        task.state.wake_at(Time::from(n / 10 * 10 + 10));
        task.out.keep(n, Time::from(*n));
        Ok(())
    }

    fn alarm(&self, _: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        let n = *task.state.key();
        task.out.emit(vec![n]);
        if self.removes_first {
            task.state.remove();
        }
        if n == 13 {
            (self.then)()?;
        }
        task.state.remove();
        task.out.let_go(&n, Time::MAX);
        Ok(())
    }

    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        self.alarm(Time::MAX, task)
    }
}

#[test]
fn an_alarm_that_cannot_succeed_costs_only_its_key_even_if_it_has_removed_that() {
    let faults: [fn() -> Outcome; 2] = [|| panic!("unlucky"), || Err(Failure::reject("unlucky"))];
    for (fault, removes_first) in faults.into_iter().flat_map(|f| [(f, false), (f, true)]) {
        let add: Add<'_> = &|times| remind(times, removes_first, fault);
        assert_outcome(&[12, 13, 14, 25], add, &[&[12], &[14], &[25]], 1);
    }
}

#[test]
fn an_alarm_that_is_retried_rings_again_if_its_key_can_be_put_back() {
    for (guarantee, removes_first) in GUARANTEES.into_iter().flat_map(|g| [(g, false), (g, true)]) {
        let (t, input, calls) = (under(guarantee), Input::new(1), Counter::default());
        let flaky = move || retry_if(calls.bump() <= 4);
        let results =
            remind(timed(&t, input.source(), lag(0)), removes_first, flaky).collect("out");
        let run = start(t);
        input.send([12, 13, 14, 25]);
        run.advance(20 * SECOND);
        let (results, letters) = (sorted(results.take().concat()), rejected(&run));
        if removes_first && guarantee != Guarantee::ExactlyOnce {
            assert_eq!(
                (results, letters.len(), &letters[0]["key"]),
                (vec![12, 14], 1, &13.into())
            );
        } else {
            assert_eq!(
                (results, letters),
                (vec![12, 13, 14], vec![]),
                "{guarantee:?}"
            );
        }
    }
}

#[test]
fn the_dead_letter_of_a_window_has_what_that_was_made_of() {
    let of_time = |start: u32, end: u32, parts: Value| json!({ "key": null, "start": start, "end": end, "parts": parts });
    let cases: [(Add<'_>, _); 4] = [
        (
            &|times| by_time(times, tens(), Touchy::Finish),
            of_time(10, 20, json!([[10, [12, 13]]])),
        ),
        (
            &|times| by_time(times, Windows::sessions(ms(5)), Touchy::Finish),
            of_time(12, 18, json!([[12, [18, [12, 13]]]])),
        ),
        (
            &|times| buffered(times, ms(10).into()),
            of_time(10, 20, json!([[12, 12], [13, 13]])),
        ),
        (
            &|times| by_count(times, [2, 2], Touchy::Finish),
            json!({ "key": null, "parts": [[0, [12, 13]]] }),
        ),
    ];
    for (add, letter) in cases {
        let t = under(Guarantee::ExactlyOnce);
        add(timed(&t, numbers(12..14), lag(0)));
        let mut run = start(t);
        run.finish().unwrap();
        assert_eq!(rejected(&run), [letter]);
    }
}
