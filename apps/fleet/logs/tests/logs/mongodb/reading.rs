//! All that is acknowledged is read, once and in order.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rainband_rig::wait_for;

use super::*;

const WRITERS: u32 = 3;
const VEHICLES_EACH: u32 = 20;

/// Writes round after round for its vehicles, as a gateway does. Returns the number of rounds.
fn keep_writing(log: &MongoLog, number: u32, is_over: &AtomicBool) -> usize {
    let mut writer = log.writer().unwrap();
    // Its clock is off by days.
    let start = NOON + Millis::from(number) * 3000 * MINUTE;
    let mut round = 0;
    while !is_over.load(SeqCst) {
        let (text, time) = (round.to_string(), start + round as Millis * MINUTE);
        let vehicles = (1..=VEHICLES_EACH).map(|it| number * VEHICLES_EACH + it);
        let messages = Vec::from_iter(vehicles.map(|it| (it, time, text.as_str())));
        wait_for("a write", || match write(&mut *writer, &messages) {
            Err(Failure::Retry(_)) => false,
            other => other.map(|()| true).unwrap(),
        });
        round += 1;
        std::thread::sleep(Duration::from_millis(30));
    }
    round
}

/// So that a failed check leaves neither writers running nor a member down.
struct Aftermath<'a>(&'a AtomicBool);

impl Drop for Aftermath<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
        servers::revive().unwrap();
    }
}

#[test]
#[ignore = "needs MongoDB"]
fn server_nothing_is_missed_through_a_restart_a_migration_and_a_killed_primary() {
    let (database, is_over) = (Database::sharded(), AtomicBool::new(false));
    let mut reader = Reader::new(&database);
    let read_more = |reader: &mut Reader| reader.wait_for(reader.read.len() + 200);
    let rounds = std::thread::scope(|scope| {
        let _aftermath = Aftermath(&is_over);
        let (log, is_over) = (&database.log, &is_over);
        let spawn = |number| scope.spawn(move || keep_writing(log, number, is_over));
        let writers = Vec::from_iter((0..WRITERS).map(spawn));
        reader.start(1);
        read_more(&mut reader);
        reader.stop();
        reader.start(3);
        read_more(&mut reader);

        // A part of each shard's vehicles goes to the other, whichever has which.
        let raw = format!("{}.raw", database.name);
        for (hash, shard) in [(1_i64 << 62, "a"), (-1 << 62, "a"), (3 << 61, "b")] {
            let from = rawdoc! { "_id.v": hash, "_id.t": rainband::mongodb::bson::RawBson::MinKey };
            let order = rawdoc! { "moveRange": raw.as_str(), "min": from, "toShard": shard };
            database.admin.run(order).unwrap();
        }
        read_more(&mut reader);
        servers::kill_primary().unwrap();
        (0..3).for_each(|_| read_more(&mut reader));
        is_over.store(true, SeqCst);
        Vec::from_iter(writers.into_iter().map(|it| it.join().unwrap()))
    });
    reader.wait_for(rounds.iter().sum::<usize>() * VEHICLES_EACH as usize);
    database.wait_until_processed();
    reader.stop();
    for vehicle in 1..=WRITERS * VEHICLES_EACH {
        let rounds = rounds[((vehicle - 1) / VEHICLES_EACH) as usize];
        let written = Vec::from_iter((0..rounds).map(|it| it.to_string()));
        assert_eq!(reader.texts_of(vehicle), written, "of {vehicle}");
    }
}

#[test]
#[ignore = "needs MongoDB"]
fn server_a_write_that_becomes_visible_late_is_read_once() {
    let database = Database::sharded();
    let (mut slow, mut quick) = (
        database.log.writer().unwrap(),
        database.log.writer().unwrap(),
    );
    let mut reader = Reader::new(&database);
    reader.start(2);
    write(&mut *slow, &[(1, NOON, "first"), (2, NOON, "first")]).unwrap();

    // Half of it is stored, and all that comes later is read and committed before the rest is.
    let late = [(1, NOON + 1, "late"), (2, NOON + 1, "late")];
    database.refuse(2);
    for _ in 0..3 {
        assert!(matches!(write(&mut *slow, &late), Err(Failure::Retry(_))));
    }
    database.refuse(0);
    let next_day = NOON + 1440 * MINUTE;
    write(&mut *quick, &[(1, next_day, "next"), (2, next_day, "next")]).unwrap();
    reader.wait_for(4);
    database.wait_until_processed();
    reader.stop();

    write(&mut *slow, &late).unwrap();
    reader.start(1);
    reader.wait_for(6);
    // Its caller gives this one up, and the next must not be taken for it.
    database.refuse(2);
    write(&mut *slow, &[(1, NOON + 2, "lost"), (2, NOON + 2, "lost")]).unwrap_err();
    write(&mut *slow, &[(1, NOON + 3, "last")]).unwrap();
    reader.wait_for(7);
    reader.stop();
    assert_eq!(reader.texts_of(1), ["first", "next", "late", "last"]);
    assert_eq!(reader.texts_of(2), ["first", "next", "late"]);
    assert_eq!(database.read_back(1, NOON..NOON + 2), ["first", "late"]);
}

#[test]
#[ignore = "needs MongoDB"]
fn server_a_backlog_of_several_writers_is_read_in_the_order_of_receipt() {
    let database = Database::replica_set();
    let texts = Vec::from_iter((0..900).map(|n| format!("{n:>9000}")));
    for first in 0..3 {
        let own = texts.iter().enumerate().skip(first).step_by(3);
        let messages = Vec::from_iter(own.map(|(n, text)| (1, NOON + n as Millis, text.as_str())));
        write(&mut *database.log.writer().unwrap(), &messages).unwrap();
    }
    let mut reader = Reader::new(&database);
    reader.start(1);
    database.wait_until_processed();
    reader.stop();
    assert!(reader.texts_of(1) == texts);

    // Each document has seven. A fresh state passes the megabytes that have gone.
    database.log.remove_before("9", NOON + 840).unwrap();
    let mut reader = Reader::new(&database);
    reader.start(1);
    reader.wait_for(60);
    reader.stop();
    assert!(reader.texts_of(1) == texts[840..]);
}
