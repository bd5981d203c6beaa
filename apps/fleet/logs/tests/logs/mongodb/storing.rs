//! The documents, and reading them back.

use rainband::mongodb::bson::spec::BinarySubtype;
use rainband::mongodb::bson::{Binary, DateTime, doc};

use super::*;

#[test]
#[ignore = "needs MongoDB"]
fn server_a_vehicle_has_a_document_for_each_bucket_and_is_read_back_by_time() {
    let database = Database::sharded();
    let mut writer = database.log.writer().unwrap();
    for (minute, text) in [(1, "a"), (9, "bb"), (10, "c"), (35, "d")] {
        let time = NOON + minute * MINUTE;
        write(&mut *writer, &[(1, time, text), (2, time, "other")]).unwrap();
    }
    let between = |from, to| database.read_back(1, NOON + from * MINUTE..NOON + to * MINUTE);
    assert_eq!(between(0, 60), ["a", "bb", "c", "d"]);
    assert_eq!(between(9, 35), ["bb", "c"]);
    assert_eq!(between(2, 10), ["bb"]);
    assert!(between(11, 35).is_empty());

    let own = rawdoc! { "find": "raw", "filter": { "_id.v": 1 }, "sort": { "_id": 1 } };
    let documents = database.query(own);
    let head = &database.query(rawdoc! { "find": "raw_heads" })[0];
    let time = |minute| DateTime::from_millis(NOON + minute * MINUTE);
    let items = |text: &str| Binary {
        subtype: BinarySubtype::Generic,
        bytes: text.into(),
    };
    let first = doc! {
        "_id": { "s": 9, "t": time(1), "v": 1_i64, "w": head.get("_id"), "n": 0_i64 },
        "e": [
            { "n": 0_i64, "t": time(1), "d": items("a") },
            { "n": 1_i64, "t": time(9), "d": items("bb") },
        ],
    };
    assert_eq!((documents.len(), &documents[0]), (3, &first));

    // A write this large begins new documents, and does not add to those of the last.
    for time in [NOON, NOON + 1] {
        let messages = Vec::from_iter((1000..1200).map(|vehicle| (vehicle, time, "x")));
        write(&mut *writer, &messages).unwrap();
    }
    assert_eq!(database.kept_of(1100), ["x", "x"]);
    let counts = rawdoc! {
        "aggregate": "raw", "pipeline": [{ "$collStats": { "count": {} } }], "cursor": {},
    };
    let shards = database.query(counts);
    let counts = Vec::from_iter(shards.iter().map(|it| it.get_i32("count").unwrap()));
    assert_eq!((counts.len(), counts.iter().sum()), (2, 406));
    assert!(counts.iter().all(|&it| it > 150), "{counts:?}");
}

#[test]
#[ignore = "needs MongoDB"]
fn server_a_log_refuses_a_second_installation() {
    let database = Database::replica_set();
    let stray = MongoLog::new(&database.url, "theirs").unwrap();
    // To look is not to claim.
    stray.shards().unwrap();
    database.log.writer().unwrap();
    crate::assert_refuses_as_anothers(&stray, stray.source());
}

#[test]
fn a_url_without_a_database_is_refused() {
    let log = MongoLog::new("mongodb://user:hidden@127.0.0.1:1", "ours").unwrap();
    let Err(Failure::Stop(cause)) = log.writer() else {
        panic!("it is not refused");
    };
    assert!(cause.contains("names no database") && !cause.contains("hidden"));
}
