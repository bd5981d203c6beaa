//! What the cleaner removes, and what it never does.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use fleet_logs::{Limits, clean};
use rainband::mongodb::bson::spec::BinarySubtype;
use rainband::mongodb::bson::{Binary, DateTime};
use rainband_rig::wait_for;

use super::*;

/// As a cleaner would that went by a processed time which has since gone stale.
fn remove_all_it_lets_go(database: &Database) {
    for shard in database.log.shards().unwrap() {
        if shard.oldest.is_some() {
            (database.log.remove_before(&shard.name, Millis::MAX)).unwrap();
        }
    }
}

#[test]
#[ignore = "needs MongoDB"]
fn server_the_cleaner_removes_by_age_and_size_but_nothing_unprocessed() {
    let database = Database::sharded();
    let round = |minutes, bytes| {
        let age = Duration::from_mins(minutes);
        clean(&database.log, Limits { age, bytes }, NOON + 60 * MINUTE).unwrap()
    };
    let (mut writer, mut reader) = (database.log.writer().unwrap(), Reader::new(&database));
    for (minute, text) in [(0, "a"), (20, "b"), (29, "c"), (40, "d"), (50, "e")] {
        write(&mut *writer, &[(1, NOON + minute * MINUTE, text)]).unwrap();
    }
    write(&mut *writer, &[(2, NOON, "old")]).unwrap();
    let size = round(0, 0);
    assert_eq!(database.kept_of(1), ["a", "b", "c", "d", "e"]);

    reader.start(1);
    database.wait_until_processed();
    reader.stop();
    assert_eq!(round(61, size), size);
    // This lands in a document that is old, and was processed.
    write(&mut *writer, &[(2, NOON + 1, "unread")]).unwrap();
    let shards = database.log.shards().unwrap();
    let unprocessed = Vec::from_iter(shards.iter().filter_map(|it| it.unprocessed));
    assert_eq!(unprocessed, [NOON + 1]);

    // A document stays until its last entry is old.
    let size = round(35, u64::MAX);
    assert_eq!(database.kept_of(1), ["b", "c", "d", "e"]);
    assert!(round(61, size - 1) < size);
    assert_eq!(database.kept_of(1), ["d", "e"]);
    assert!(round(61, 0) > 0);
    remove_all_it_lets_go(&database);
    assert!(database.kept_of(1).is_empty());
    assert_eq!(database.kept_of(2), ["old", "unread"]);

    // The document that this would be added to has gone. A fresh state gets all that is left.
    write(&mut *writer, &[(1, NOON + 51 * MINUTE, "f")]).unwrap();
    let mut reader = Reader::new(&database);
    reader.start(1);
    reader.wait_for(3);
    reader.stop();
    assert_eq!(reader.texts_of(1), ["f"]);
    assert_eq!(reader.texts_of(2), ["old", "unread"]);
}

#[test]
#[ignore = "needs MongoDB"]
fn server_two_cleaners_at_once_take_nothing_from_a_reader() {
    let database = Database::sharded();
    let (mut writer, mut reader) = (database.log.writer().unwrap(), Reader::new(&database));
    let (mut texts, is_over) = (Vec::new(), AtomicBool::new(false));
    reader.start(1);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let began = Instant::now();
                while !is_over.load(SeqCst) && began.elapsed().as_secs() < 120 {
                    database.log.remove_before("9", Millis::MAX).unwrap();
                }
            });
        }
        // Each is as old as the first, and large enough to fill a document soon.
        wait_for("the cleaners", || {
            texts.push(format!("{:>20000}", texts.len()));
            write(&mut *writer, &[(1, NOON, texts.last().unwrap())]).unwrap();
            database.kept_of(1).len() + 20 < texts.len()
        });
        reader.wait_for(texts.len());
        is_over.store(true, SeqCst);
    });
    reader.stop();
    assert!(reader.texts_of(1) == texts);
}

#[test]
#[ignore = "needs MongoDB"]
fn server_an_abandoned_writer_leaves_nothing_behind_and_can_come_back() {
    let database = Database::replica_set();
    let heads = || database.query(rawdoc! { "find": "raw_heads" }).len();
    let tidy_much_later = || {
        let change = rawdoc! { "$set": { "t": DateTime::from_millis(NOON) } };
        let all = rawdoc! { "q": {}, "u": change, "multi": true };
        (database
            .raw
            .run(rawdoc! { "update": "raw_heads", "updates": [all] }))
        .unwrap();
        database.log.tidy().unwrap();
    };
    let (mut writer, mut reader) = (database.log.writer().unwrap(), Reader::new(&database));
    write(&mut *writer, &[(1, NOON, "a")]).unwrap();
    database.log.tidy().unwrap();
    write(&mut *writer, &[(1, NOON, "b")]).unwrap();
    tidy_much_later();
    remove_all_it_lets_go(&database);
    assert_eq!(heads(), 1);

    // It finds its head closed only after it has stored this, which it then writes again.
    write(&mut *writer, &[(1, NOON, "c")]).unwrap();
    assert_eq!(heads(), 2);
    reader.start(1);
    reader.wait_for(3);

    // Between two looks of the reader, a head moves for the last time and is closed.
    let open = database.query(rawdoc! { "find": "raw_heads", "filter": { "c": false } });
    let (id, time) = (open[0].get_i64("_id").unwrap(), DateTime::from_millis(NOON));
    let items = Binary {
        subtype: BinarySubtype::Generic,
        bytes: "d".into(),
    };
    let document = rawdoc! {
        "_id": { "s": 9, "t": time, "v": 1_i64, "w": id, "n": 1_i64 },
        "e": [{ "n": 1_i64, "t": time, "d": items }],
    };
    let close = rawdoc! { "q": { "_id": id }, "u": { "$set": { "n.9": 2_i64, "c": true } } };
    for command in [
        rawdoc! { "insert": "raw", "documents": [document] },
        rawdoc! { "update": "raw_heads", "updates": [close] },
    ] {
        database.raw.run(command).unwrap();
    }
    reader.wait_for(4);
    database.wait_until_processed();
    reader.stop();
    reader.read.sort();
    assert_eq!(reader.texts_of(1), ["a", "b", "c", "d"]);

    tidy_much_later();
    assert_eq!(heads(), 2);
    remove_all_it_lets_go(&database);
    database.log.tidy().unwrap();
    assert_eq!((heads(), database.kept_of(1).len()), (0, 0));
}
