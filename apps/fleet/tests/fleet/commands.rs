//! The commands that manage master data, import and decode.

use crate::rig::*;

#[test]
fn what_is_set_is_listed_and_a_change_leaves_the_rest() {
    let rig = Rig::new();
    rig.run("company set 山田運送 --time-zone Asia/Tokyo --day-start 05:00 --speed-limit 60");
    rig.run("company set 山田運送 --driving-rules japan");
    assert_eq!(
        pick(
            &rig.json("company list"),
            "name time_zone day_start thresholds"
        )[1],
        json!(["山田運送", "Asia/Tokyo", "05:00:00", {"speed_limit": 60.0, "driving_rules": "japan"}])
    );
    rig.run("class set bus --company c --rpm-limit 2000");
    rig.run("vehicle set v --company c --class bus --speed-cap 80");
    rig.run("vehicle set v --company c --reset-thresholds --idling-for 0");
    rig.run("vehicle set gone --company c");
    rig.run("vehicle remove gone --company c");
    assert_eq!(
        rig.show("vehicle list", "name class thresholds"),
        json!([["v", "bus", {"idling_for": 0}]])
    );
    assert_eq!(rig.show("status", "vehicle"), json!([["v"]]));

    rig.run("device set jt808 013800000001 --company c --vehicle v --time-zone -03:00");
    rig.run("device set jt808 13800000001 --model X1");
    assert_eq!(
        pick(
            &rig.json("device list"),
            "name company vehicle time_zone model"
        ),
        json!([["jt808:13800000001", "c", "v", "-03:00", "X1"]])
    );
    rig.run("driver set A --company c");
    rig.run("shift set --company c --vehicle v --driver A --start 2024-03-04T08:00");
    rig.run("shift set --company c --vehicle v --driver A --start 2024-03-05");
    rig.run("shift remove --company c --vehicle v --start 2024-03-04T08:00");
    assert_eq!(
        rig.run("shift list --company c"),
        "vehicle  driver  start_time            end_time\nv        A       2024-03-05T00:00:00Z  -\n"
    );
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let rig = Rig::new();
    rig.run("driver set A --company c --badge 17");
    for (line, cause) in [
        ("vehicle set w --company d", "there is no company `d`"),
        (
            "vehicle set w --company c --class bus",
            "there is no class `bus`",
        ),
        ("company set d --time-zone Mars/Olympus", "Mars/Olympus"),
        ("company set ~", "name must have"),
        ("company set c --speed-limit NaN", "must be a number"),
        ("company set c --from yesterday", "write it as"),
        (
            "device set teltonika 12x --company c --vehicle v",
            "is an IMEI",
        ),
        ("device set osmand phone", "needs --company and --vehicle"),
        ("driver set B --company c --badge 17", "A has the badge 17"),
        (
            "shift set --company c --vehicle v --driver A --start 2024-03-04 --end 2024-03-03",
            "end after its start",
        ),
        (
            "shift remove --company c --vehicle v --start 2024-03-04",
            "has no shift",
        ),
        ("zone set z --company c --danger", "needs --circle"),
        (
            "zone set z --company c --circle 139.7,35.6 --radius 10",
            "not a latitude and then a longitude",
        ),
        ("zone set z --company c --polygon 0,0~1,1", "from 3 to"),
        ("tachograph --company c", "--vehicle"),
        ("decode teltonika 0g", "not in hex"),
    ] {
        rig.refuses(line, cause);
    }
    for list in ["vehicle list", "driver list"] {
        assert_eq!(rig.show(list, "name").as_array().unwrap().len(), 1);
    }
    assert_eq!(
        (rig.show("zone list", "name"), rig.json("device list")),
        (json!([]), json!([]))
    );
}

#[test]
fn a_file_is_imported_once_whether_or_not_the_service_runs() {
    let rig = Rig::new();
    let file = rig.data().join("drive.csv");
    let import = |rows: &str| {
        std::fs::write(&file, format!("time,lat,lon\n{rows}")).unwrap();
        format!("import --company new --vehicle van {}", file.display())
    };
    let sheets = || {
        pick(
            &rig.json("report --company new"),
            "date vehicle distance_km",
        )
    };
    let rows = "2024-03-04T10:00:00Z,0,10\n2024-03-04T10:01:00Z,0,10.01\n";
    assert_eq!(rig.run(&import(rows)), "Imported 2 fixes.\n");
    assert_eq!(sheets(), json!([["2024-03-04", "van", 1.112]]));

    let cold_start = format!("1980-01-06T00:00:00Z,0,10\n{}", rows.repeat(5));
    let notes = rig.json(&import(&cold_start))["notes"].to_string();
    assert!(
        notes.contains("1980-01-06T00:00:00Z, before 2010"),
        "{notes}"
    );

    let _server = rig.serve();
    rig.run(&import(&format!(
        "{rows}2024-03-04T09:59:00Z,0,9.99\n2024-03-05T09:59:00Z,0,10.01\n"
    )));
    rig.refuses(
        &import("2024-03-06T10:00:00Z,0,10\n1999-01-01T00:00:00Z,0,10\n"),
        "1999-01-01T00:00:00Z, before 2010",
    );
    assert_eq!(
        sheets(),
        json!([["2024-03-04", "van", 2.224], ["2024-03-05", "van", 0.0]])
    );
    assert_eq!(
        pick(&rig.json("report --company new --from 2024-03-05"), "date"),
        json!([["2024-03-05"]])
    );
    assert_eq!(
        pick(
            &rig.json("tachograph --company new --vehicle van --to 2024-03-04"),
            "distance_km speed_kmh"
        ),
        json!([[0.0, null], [1.112, 66.72], [2.224, 66.72]])
    );
    assert_eq!(rig.show("report", "date"), json!([]));
}

#[test]
fn a_frame_is_decoded_in_its_own_order() {
    let packet = hex::encode(teltonika_packet(&[
        (monday("10:01"), -10.5),
        (monday("10:00"), 10.0),
    ]));
    assert_eq!(
        pick(
            &Rig::new().json(&format!("decode teltonika {packet}"))["records"],
            "time lat lon speed_kmh"
        ),
        json!([
            ["2024-03-04T10:01:00Z", 1.0, -10.5, 60.0],
            ["2024-03-04T10:00:00Z", 1.0, 10.0, 60.0]
        ])
    );
}
