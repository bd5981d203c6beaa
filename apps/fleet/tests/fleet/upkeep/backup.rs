use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

use fleet::analysis::Reading;
use fleet::raw_log::Import;
use rainband_rig::wait_until;

use super::*;

const IMEI: &str = "356307042441013";
const IN_A_PACKET: i64 = 4;

/// Trips of 50 fixes, at 60 km/h.
fn record(number: i64) -> (Millis, f64) {
    let time = monday("06:00") + number * 10 * SECOND + number / 50 * 20 * MINUTE;
    (time, Drive::lon(number as f64 / 6.0))
}

fn upload(server: &Server, packets: impl Iterator<Item = i64>, answered: impl Fn()) {
    let mut link = server.connect("teltonika");
    assert_eq!(link.log_in(IMEI), "01");
    for packet in packets {
        let numbers = packet * IN_A_PACKET..(packet + 1) * IN_A_PACKET;
        link.send(&teltonika_packet(&Vec::from_iter(numbers.map(record))));
        assert_eq!(link.answer(4), "00000004");
        answered();
    }
}

fn back_up(rig: &Rig) -> tempfile::TempDir {
    let backup = tempfile::tempdir().unwrap();
    rig.run(&format!("backup {}", backup.path().display()));
    backup
}

fn restore(backup: &Path) -> Rig {
    let rig = Rig::empty();
    rig.run(&format!("restore {}", backup.display()));
    rig
}

#[test]
fn a_backup_under_load_has_each_acknowledged_fix_once_and_goes_on_to_the_same_records() {
    use_sqlite();
    let (rig, any_port) = (Rig::new(), "127.0.0.1:0".parse().unwrap());
    let vehicle = rig.vehicle("c", "v");
    rig.run("company set c --speed-limit 50 --from always");
    rig.run(&format!(
        "device set teltonika {IMEI} --company c --vehicle v"
    ));
    // The cleaner removes segments, and the engine its files, while they are being copied.
    let server = rig.serve_on([any_port; 3], "--raw-retention 0s --raw-limit 200kB");
    let (answered, is_done) = (AtomicI64::new(0), AtomicBool::new(false));
    let backups = std::thread::scope(|scope| {
        let packets = (0..10_000).take_while(|_| !is_done.load(SeqCst));
        let device = scope.spawn(|| upload(&server, packets, || _ = answered.fetch_add(1, SeqCst)));
        let backups = [(); 3].map(|()| {
            let wanted = answered.load(SeqCst) + 100;
            wait_until(|| answered.load(SeqCst) >= wanted || device.is_finished());
            (answered.load(SeqCst), back_up(&rig))
        });
        is_done.store(true, SeqCst);
        backups
    });
    server.stop();
    let (packets, expected) = (answered.into_inner(), records(&rig, vehicle));
    assert!(expected["violations"].len() > 20);

    for (acknowledged, backup) in backups {
        let restored = restore(backup.path());
        let server = restored.serve();
        restored.settle("v");
        let times = Vec::from_iter(stored_fixes(&restored, vehicle).iter().map(|it| it.time));
        let length = times.len() as i64;
        assert!(length >= acknowledged * IN_A_PACKET);
        assert_eq!(times, Vec::from_iter((0..length).map(|it| record(it).0)));
        assert_eq!(
            restored.show("counts --by year", "fixes"),
            json!([[length]])
        );

        upload(&server, length / IN_A_PACKET..packets, || {});
        server.stop();
        assert_eq!(records(&restored, vehicle), expected);
    }
}

#[test]
fn a_backup_of_a_killed_service_is_private_and_has_its_waiting_import() {
    use_sqlite();
    let rig = Rig::new();
    let vehicle = rig.vehicle("c", "v");
    rig.run("device set osmand phone --company c --vehicle v");
    rig.serve().report("phone", monday("09:00"), "lat=0&lon=10");
    let fixes = Drive::from(monday("10:00"), MINUTE).go(HOUR, 60.0).take();
    let readings = Vec::from_iter(fixes.iter().map(|&fix| Reading { fix, is_late: true }));
    let import = Import::submit(rig.home(), vehicle, &readings).unwrap();

    let backup = back_up(&rig);
    let restored = restore(backup.path());
    let mut paths = vec![backup.path().to_owned(), restored.data().to_owned()];
    while let Some(path) = paths.pop() {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        paths.extend(
            fs::read_dir(&path)
                .into_iter()
                .flatten()
                .map(|it| it.unwrap().path()),
        );
    }
    let server = restored.serve();
    wait_until(|| {
        History::open(restored.home())
            .unwrap()
            .has_settled(import.id)
            .unwrap()
    });
    server.stop();
    assert_eq!(stored_fixes(&restored, vehicle)[1..], fixes);
}

#[test]
fn a_restore_ends_sessions_and_links_and_gives_no_change_a_used_serial() {
    use_sqlite();
    let rig = Rig::new();
    rig.run("company set c --speed-limit 50 --from always");
    rig.run("user add admin@example.com --role admin --company c");
    let access = "INSERT INTO sessions SELECT 1, id, x'01', 0, 0, '', '' FROM users; \
        INSERT INTO links (token_hash, user, end_time) SELECT x'02', id, 1 << 46 FROM users";
    rig.database("office").batch(access).unwrap();
    let restored = restore(back_up(&rig).path());
    let office = restored.database("office");
    assert_eq!(
        ["users", "sessions", "links"].map(|it| count(&office, it)),
        [1, 0, 0]
    );

    let [used, new] = [&rig, &restored].map(|rig| {
        rig.import(
            "v",
            &Drive::from(monday("10:00"), SECOND).go(MINUTE, 60.0).take(),
        );
        let serial = "SELECT serial FROM violation_changes";
        let records = rig.database("records");
        records.value::<i64>(serial, ()).unwrap().unwrap()
    });
    assert!(new > used);
}

#[test]
fn what_is_damaged_unfinished_or_in_the_way_is_refused_by_name() {
    use_sqlite();
    let (rig, empty) = (Rig::new(), Rig::empty());
    rig.import(
        "v",
        &Drive::from(monday("10:00"), MINUTE).go(HOUR, 60.0).take(),
    );
    let backup = back_up(&rig);
    let (place, file) = (backup.path().display(), |name: &str| {
        backup.path().join(name)
    });
    let restore = format!("restore {place}");
    rig.refuses(&format!("backup {place}"), "give a new or empty directory");
    rig.refuses(&restore, "give a new or empty directory");
    empty.refuses(&format!("backup {place}/other"), "has no data of fleet");

    let mut bytes = fs::read(file("records.db")).unwrap();
    bytes[5000] ^= 1;
    fs::write(file("records.db"), bytes).unwrap();
    fs::write(file("master.db"), "cut").unwrap();
    fs::remove_file(file("state/manifest")).unwrap();
    empty.refuses(&restore, "`records.db` does not match its checksum");
    empty.refuses(&restore, "`master.db` has 3 bytes");
    empty.refuses(&restore, "`state/manifest` is missing");

    let manifest = fs::read_to_string(file("backup.json")).unwrap();
    for (manifest, cause) in [
        (
            &manifest.replace("master.db", "../master.db")[..],
            "outside the backup",
        ),
        (
            &manifest.replace("\"version\": 1", "\"version\": 9"),
            "it has version 9",
        ),
        (&manifest[..manifest.len() - 1], "`backup.json` is damaged"),
    ] {
        fs::write(file("backup.json"), manifest).unwrap();
        empty.refuses(&restore, cause);
    }
    fs::remove_file(file("backup.json")).unwrap();
    empty.refuses(&restore, "one that was not finished");
    assert_eq!(fs::read_dir(empty.data()).unwrap().count(), 0);

    fs::create_dir(empty.data().join("restoring")).unwrap();
    let serve =
        "serve --console off --teltonika 127.0.0.1:0 --jt808 127.0.0.1:0 --osmand 127.0.0.1:0";
    empty.refuses(serve, "has not finished");
}
