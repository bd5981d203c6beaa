//! The join to a table, when tuples do not come in order. An odd right number removes the row.

use rainband::testing::{Feed, inject};
use rainband::{Collected, Failure, Guarantee, Side, Stream};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

type Found = Collected<(u32, Option<u32>)>;

fn look_up<'t>(left: Stream<'t, u32>, rows: Stream<'t, u32>) -> (Found, Collected<Side<u32, u32>>) {
    let join = left.over_all().left_join(rows.over_all());
    let found = join.to_table("table", OWN_TIME, OWN_TIME, |row| row % 2 == 1);
    (
        found.map("after", Clone::clone).collect("found"),
        found.late().collect("late"),
    )
}

#[test]
fn a_late_row_does_not_bring_back_one_that_was_removed() {
    let (t, lefts, rows) = (topology(), Input::new(1), Input::new(1));
    let (found, _) = look_up(
        timed(&t, lefts.source(), lag(0)),
        timed_as("rows", &t, rows.source(), lag(0)),
    );
    let mut run = start(t);
    deliver(&run, rows, [2, 9, 50]);
    deliver(&run, lefts, [5, 20]);
    deliver(&run, rows, [4]);
    [lefts, rows].into_iter().for_each(Input::end);
    run.finish().unwrap();
    assert_eq!(found.take(), [(5, Some(2)), (20, None)]);
}

#[test]
fn a_later_run_takes_a_tuple_for_late_if_a_newer_row_is_out() {
    let (directory, lefts, rows) = (
        tempfile::tempdir().unwrap(),
        Input::of(1, []),
        Input::of(1, [2, 8]),
    );
    let run = |more: [u32; 2]| {
        lefts.send(more);
        let t = stored_in(&directory);
        let (found, late) = look_up(
            timed(&t, lefts.source(), lag(20)),
            timed_as("rows", &t, rows.source(), lag(20)),
        );
        complete(t);
        (found.take(), late.take())
    };
    assert_eq!(run([1, 4]), (vec![(1, None), (4, Some(2))], vec![]));
    assert_eq!(run([3, 9]), (vec![(9, Some(8))], vec![Side::Left(3)]));
}

#[test]
fn a_result_that_fails_keeps_its_row() {
    let (t, lefts, rows) = (topology(), Feed::of([5]), Feed::of([2, 8]));
    let (found, _) = look_up(
        fed(&t, &lefts),
        *t.spout("rows", rows.spout()).event_time(OWN_TIME, lag(0)),
    );
    inject(&t, "after", |call| {
        if call == 1 {
            Err(Failure::retry("down"))
        } else {
            Ok(())
        }
    });
    complete(t);
    assert_eq!((found.take(), lefts.acked()), (vec![(5, Some(2))], vec![5]));
}

#[test]
fn a_table_that_ends_is_filled_before_a_join_to_the_latest() {
    let t = under(Guarantee::ExactlyOnce);
    let lefts = t.source("lefts", numbers(0..1));
    let rows = t.source("rows", Finite(numbers(0..50).batches_of(5), true));
    let join = lefts.over_all().left_join(rows.over_all());
    let found = join.to_latest("table", |_| false).collect("found");
    complete(t);
    assert_eq!(found.take(), [(0, Some(49))]);
}
