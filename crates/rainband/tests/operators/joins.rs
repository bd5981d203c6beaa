//! Every join in each of its kinds, against a nested loop.

use rainband::testing::BoltTest;
use rainband::{Grouped, Side, Stream, Windowed};

use crate::rig::*;

/// What an outer join emits, and so what any can be put as.
type Row = (Option<Event>, Option<Event>);

const TWO: Plan = Plan {
    sources: 2,
    ..Plan::WINDOWS
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Inner,
    Left,
    Outer,
}

fn any_kind(rng: &mut Rng) -> Kind {
    [Kind::Inner, Kind::Left, Kind::Outer][rng.usize(..3)]
}

/// Applies the same calls to a join of any kind, as each kind is a type.
macro_rules! join {
    ($kind:expr, $sides:expr, |$join:ident| $calls:expr) => {
        match ($kind, $sides) {
            (Kind::Outer, (left, right)) => {
                let $join = left.outer_join(right);
                $calls
            }
            (kind, sides) => join!(to table: kind, sides, |$join| $calls),
        }
    };
    (to table: $kind:expr, $sides:expr, |$join:ident| $calls:expr) => {
        match ($kind, $sides) {
            (Kind::Inner, (left, right)) => {
                let $join = left.join(right);
                $calls
            }
            (_, (left, right)) => {
                let $join = left.left_join(right);
                $calls
            }
        }
    };
}

/// One key is borrowed and one computed.
fn sides<'t>(events: &[Stream<'t, Event>]) -> (Grouped<'t, Event, u8>, Grouped<'t, Event, u8>) {
    (keyed(events[0]), events[1].fields_with(|event| event.key))
}

trait Part: rainband::Tuple + Copy + Into<Option<Event>> {}
impl Part for Event {}
impl Part for Option<Event> {}

fn rows<L: Part, R: Part>(pairs: Stream<'_, (L, R)>, tasks: usize) -> Stream<'_, Row> {
    pairs
        .parallelism(tasks)
        .map("rows", |&(left, right)| (left.into(), right.into()))
}

fn window_rows<L: Part, R: Part>(
    pairs: Stream<'_, Windowed<u8, (L, R)>>,
    tasks: usize,
) -> Stream<'_, Windowed<u8, Row>> {
    pairs.parallelism(tasks).map("rows", |w| {
        with_value(w, (w.value.0.into(), w.value.1.into()))
    })
}

fn nested_loop(kind: Kind, events: &[Event], near: impl Fn(&Event, &Event) -> bool) -> Vec<Row> {
    let meet = |l: &Event, r: &Event| (l.side, r.side) == (0, 1) && l.key == r.key && near(l, r);
    let mut rows = Vec::new();
    for event in events {
        let rights = events.iter().filter(|right| meet(event, right));
        rows.extend(rights.map(|right| (Some(*event), Some(*right))));
        let is_alone = !events
            .iter()
            .any(|other| meet(event, other) || meet(other, event));
        match (event.side, kind) {
            (0, Kind::Left | Kind::Outer) if is_alone => rows.push((Some(*event), None)),
            (1, Kind::Outer) if is_alone => rows.push((None, Some(*event))),
            _ => {}
        }
    }
    rows
}

fn in_each_window(kind: Kind, cut: Cut, events: &[Event]) -> Vec<Windowed<u8, Row>> {
    let rows = |window: Windowed<u8, Vec<Event>>| {
        let rows = nested_loop(kind, &window.value, |_, _| true).into_iter();
        rows.map(move |row| with_value(&window, row))
    };
    cut.apply(events).into_iter().flat_map(rows).collect()
}

fn removes(row: &Event) -> bool {
    row.value < -2
}

/// `events` are in the order in which they count.
fn looked_up(kind: Kind, events: &[Event]) -> Vec<Row> {
    let lefts = events
        .iter()
        .enumerate()
        .filter(|(_, event)| event.side == 0);
    let rows = lefts.map(|(place, left)| {
        let latest = events[..place]
            .iter()
            .rfind(|row| row.side == 1 && row.key == left.key);
        (Some(*left), latest.copied().filter(|row| !removes(row)))
    });
    rows.filter(|(_, row)| row.is_some() || kind != Kind::Inner)
        .collect()
}

#[test]
fn a_join_in_batches_matches_the_model() {
    for_seeds(10, |rng| {
        let (case, kind) = (
            Case::new(
                rng,
                Plan {
                    sources: 2,
                    ..Plan::BATCHES
                },
            ),
            any_kind(rng),
        );
        let (inputs, results) = (case.table(), case.table());
        case.run(&|build| {
            inputs.fill("inputs", build.events[0].merge("both", [build.events[1]]));
            let joined = join!(kind, sides(&build.events), |j| rows(
                j.in_batch("op"),
                build.tasks()
            ));
            results.fill("results", joined);
        });
        assert_same(inputs.rows(), case.events.to_vec());
        let expected = inputs.batches().into_iter().flat_map(|(id, events)| {
            nested_loop(kind, &events, |_, _| true)
                .into_iter()
                .map(move |row| (id, row))
        });
        assert_same(results.dated_rows(), expected);
    });
}

#[test]
fn a_join_in_windows_matches_the_model() {
    for_seeds(16, |rng| {
        let (case, kind, cut) = (Case::new(rng, TWO), any_kind(rng), Cut::random(rng));
        let results = case.table();
        case.run(&|build| {
            let joined = join!(kind, sides(&build.events), |j| {
                window_rows(
                    *j.in_windows("op", cut.windows(), time, time),
                    build.tasks(),
                )
            });
            results.fill("results", joined);
        });
        assert_same(results.rows(), in_each_window(kind, cut, case.events));
    });
}

fn within<'t>(
    kind: Kind,
    events: &[Stream<'t, Event>],
    [before, after]: [i64; 2],
    tasks: usize,
) -> Stream<'t, Row> {
    join!(kind, sides(events), |j| rows(
        *j.within("op", ms(before), ms(after), time, time),
        tasks
    ))
}

fn model_within(kind: Kind, events: &[Event], [before, after]: [i64; 2]) -> Vec<Row> {
    nested_loop(kind, events, |left, right| {
        (-before..=after).contains(&(right.time - left.time))
    })
}

#[test]
fn an_interval_join_matches_the_model() {
    for_seeds(24, |rng| {
        let (case, kind) = (Case::new(rng, TWO), any_kind(rng));
        let (reach, results) = ([(); 2].map(|()| rng.i64(-10..30).max(0)), case.table());
        case.run(&|build| {
            results.fill("results", within(kind, &build.events, reach, build.tasks()))
        });
        assert_same(results.rows(), model_within(kind, case.events, reach));
    });
}

#[test]
fn either_time_of_an_interval_joins_pair_is_on_time_further_on() {
    for_seeds(8, |rng| {
        let case = Case::new(rng, TWO);
        let (reach, results) = ([(); 2].map(|()| rng.i64(-10..30).max(0)), case.table());
        let earlier = |(left, right): &Row| left.iter().chain(right).map(time).min().unwrap();
        case.run(&|build| {
            let rows = within(Kind::Outer, &build.events, reach, build.tasks());
            results.fill("results", *rows.over_all().in_time_order("sort", earlier));
        });
        assert_same(
            results.rows(),
            model_within(Kind::Outer, case.events, reach),
        );
    });
}

#[test]
fn a_join_to_a_table_matches_the_model() {
    for_seeds(16, |rng| {
        let (case, kind) = (
            Case::new(
                rng,
                Plan {
                    has_ties: false,
                    ..TWO
                },
            ),
            any_kind(rng),
        );
        let results = case.table();
        case.run(&|build| {
            let joined = join!(to table: kind, sides(&build.events), |j| {
                let pairs = j.to_table("op", time, time, removes).parallelism(build.tasks());
                rows(*pairs, build.tasks())
            });
            results.fill("results", joined);
        });
        let mut events = case.events.to_vec();
        events.sort_by_key(|event| (event.time, event.side == 0));
        assert_same(results.rows(), looked_up(kind, &events));
    });
}

#[test]
fn a_cogroup_has_both_sides_of_each_key_in_one_place() {
    for_seeds(4, |rng| {
        let case = Case::new(rng, TWO);
        let results = case.table();
        case.run(&|build| {
            let (left, right) = sides(&build.events);
            let time = |(Side::Left(event) | Side::Right(event)): &Side<Event, Event>| event.time;
            let both = left.cogroup("both", right).window(tens(), time).count("op");
            results.fill("results", *both.parallelism(build.tasks()));
        });
        let windows = Cut::Even {
            length: 10,
            slide: 10,
            offset: 0,
        }
        .apply(case.events);
        let counts = windows
            .iter()
            .map(|window| with_value(window, window.value.len() as u64));
        assert_same(results.rows(), counts);
    });
}

/// For the joins that go by arrival: sends one event at a time, each at its own time.
fn one_by_one<T: rainband::Tuple>(
    rng: &mut Rng,
    join: impl for<'t> FnOnce(&[Stream<'t, Event>]) -> Stream<'t, T>,
) -> (Vec<Event>, Vec<T>) {
    let mut test = BoltTest::with(|events| join(&split(events)));
    let (mut events, mut now) = (Vec::new(), 0);
    for id in 0..30 {
        let (key, value, side) = (rng.u8(..3), rng.i8(-4..5), rng.usize(..2));
        events.push(Event {
            time: now,
            id,
            key,
            value,
            side,
        });
        test.send(events[id as usize]);
        let wait = rng.i64(-5..15).max(0);
        test.advance(ms(wait));
        now += wait;
    }
    test.finish().unwrap();
    (events, test.emitted())
}

fn split(events: Stream<'_, Event>) -> [Stream<'_, Event>; 2] {
    [0, 1].map(|side| events.filter(&format!("side-{side}"), move |event| event.side == side))
}

#[test]
fn a_join_in_clock_windows_matches_the_model() {
    for_seeds(10, |rng| {
        let (kind, cut, tasks) = (any_kind(rng), Cut::random(rng), rng.usize(1..4));
        let (events, results) = one_by_one(rng, |events| {
            join!(kind, sides(events), |j| window_rows(
                j.in_clock_windows("op", cut.windows()),
                tasks
            ))
        });
        assert_same(results, in_each_window(kind, cut, &events));
    });
}

#[test]
fn a_join_in_count_windows_matches_the_model() {
    for_seeds(10, |rng| {
        let (kind, length, slide) = (any_kind(rng), rng.u32(1..7), rng.u32(1..5));
        let (events, results) = one_by_one(rng, |events| {
            join!(kind, sides(events), |j| rows(
                j.in_count_windows("op", length, slide),
                2
            ))
        });
        let windows = groups(&events)
            .into_values()
            .flat_map(|all| by_count(&all, length, slide));
        assert_same(
            results,
            windows.flat_map(|events| nested_loop(kind, &events, |_, _| true)),
        );
    });
}

#[test]
fn a_join_to_the_latest_matches_the_model() {
    for_seeds(6, |rng| {
        let kind = any_kind(rng);
        let (events, results) = one_by_one(
            rng,
            |events| join!(to table: kind, sides(events), |j| rows(j.to_latest("op", removes), 2)),
        );
        assert_eq!(results, looked_up(kind, &events));
    });
}
