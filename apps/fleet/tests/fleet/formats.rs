//! What is stored.

use fleet::analysis::Reading;
use fleet::records::Chunk;
use fleet_protocols::{Alarms, Badge};

use crate::rig::*;

fn unpack(chunk: &Chunk) -> anyhow::Result<Vec<Reading>> {
    let mut readings = Vec::new();
    chunk.unpack(&mut readings).map(|()| readings)
}

#[test]
fn any_fixes_come_back_from_a_chunk_and_any_bytes_are_safe_to_read() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut maybe = || (rng.u8(..4) > 0).then(|| rng.u64(..) >> rng.u32(..64));
        let readings = Vec::from_iter((0..20).map(|_| {
            let fix = Fix {
                time: maybe().map_or(i64::MIN, |it| it as i64),
                position: maybe().map(|it| Position {
                    lat: it as i32,
                    lon: !(it >> 20) as i32,
                }),
                speed: maybe().map(|it| Speed(it as u16)),
                heading: maybe().map(|it| it as u16),
                altitude_m: maybe().map(|it| it as i16),
                ignition: maybe().map(|it| it % 2 == 0),
                rpm: maybe().map(|it| it as u16),
                odometer_m: maybe().map(|it| it as u32),
                fuel_used_ml: maybe().map(|it| it as u32),
                fuel_percent: maybe().map(|it| it as u8),
                fuel_dl: maybe().map(|it| it as u16),
                speed_limit: maybe().map(|it| Speed(it as u16)),
                alarms: Alarms(maybe().unwrap_or(0) as u32),
                badge: maybe().map(Badge),
            };
            Reading {
                fix,
                is_late: maybe().is_none(),
            }
        }));
        let chunk = Chunk::pack(&readings);
        assert_eq!(unpack(&chunk).unwrap(), readings);
        let cut = Chunk::from_bytes(chunk.as_bytes()[..rng.usize(..chunk.as_bytes().len())].into());
        assert!(
            unpack(&cut)
                .ok()
                .is_none_or(|some| readings.starts_with(&some))
        );
    }
}

#[test]
fn a_chunk_of_version_one_reads_as_it_did() {
    let fixes = Drive::from(monday("10:00"), SECOND)
        .with(3 * SECOND, 36.0, |it| it.badge = Some(Badge::of("a")))
        .take();
    let readings = Vec::from_iter(fixes.into_iter().map(|fix| Reading {
        fix,
        is_late: false,
    }));
    let stored =
        hex::decode("0195900580a4bf8ec1638084af5fa03802f5add6baf4c7b4ab5eaea00705d00f860e0402");
    assert_eq!(
        unpack(&Chunk::from_bytes(stored.unwrap())).unwrap(),
        readings
    );
}

#[test]
fn a_newer_database_is_refused() {
    use_sqlite();
    let rig = Rig::new();
    let records = rusqlite::Connection::open(fleet::records::file(rig.data())).unwrap();
    records.pragma_update(None, "user_version", 99).unwrap();
    rig.refuses("report --company c", "it has version 99");
}

#[test]
fn state_is_refused_with_another_raw_log() {
    let rig = Rig::new();
    rig.import(
        "v",
        &Drive::from(monday("10:00"), SECOND).go(SECOND, 0.0).take(),
    );
    std::fs::remove_dir_all(rig.data().join("raw")).unwrap();
    let serve =
        "serve --console off --teltonika 127.0.0.1:0 --jt808 127.0.0.1:0 --osmand 127.0.0.1:0";
    rig.refuses(serve, "the raw log is not the one");
}
