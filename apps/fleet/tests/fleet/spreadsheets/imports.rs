use super::{rows_of, start};
use crate::client::{Client, Reply};
use crate::rig::*;

fn send(client: &Client, target: &str, file: impl AsRef<[u8]>) -> Reply {
    client.send(
        "POST",
        &format!("/imports/{target}"),
        "application/octet-stream",
        file.as_ref(),
    )
}

/// How many rows were added, changed and unchanged.
#[track_caller]
fn apply(client: &Client, target: &str, file: impl AsRef<[u8]>) -> [u64; 3] {
    let outcome = send(client, target, file).ok();
    assert_eq!(outcome["is_applied"], true, "{outcome}");
    ["added", "changed", "unchanged"].map(|count| outcome[count].as_u64().unwrap())
}

/// Each error's row, its column, and a part of its message.
#[track_caller]
fn assert_errors(reply: Reply, expected: &[(u32, &str, &str)]) {
    let outcome = reply.ok();
    let errors = outcome["errors"].as_array().unwrap();
    assert_eq!(
        (&outcome["is_applied"], errors.len()),
        (&json!(false), expected.len()),
        "{outcome}"
    );
    for (error, &(row, column, part)) in errors.iter().zip(expected) {
        let is_there =
            error["row"] == row && error["column"].as_str().unwrap_or_default() == column;
        assert!(
            is_there && error["message"].as_str().unwrap().contains(part),
            "{error}"
        );
    }
}

#[test]
fn vehicles_are_added_and_changed_and_their_templates_change_nothing() {
    let (_rig, _server, admin) = start();
    let vehicles = || pick(&admin.items("/vehicles"), "name group class");
    let file = "車両一覧\n\n識別番号;車両名;営業所;車種;プロトコル;備考\n\
                356307042441013;1号車;品川;大型;Teltonika;x\n０１３８-0000-0001;'=2;;大型;JT/T 808\n;V;川崎\n";
    let checked = send(&admin, "vehicles?check=true", file).ok();
    let expected = json!({"is_applied": false, "added": 2, "changed": 1, "unchanged": 0, "ignored_columns": ["備考"], "errors": []});
    assert_eq!(
        (checked, vehicles()),
        (expected, json!([["v", null, null]]))
    );
    assert_eq!(apply(&admin, "vehicles", file), [2, 1, 0]);
    assert_eq!(
        vehicles(),
        json!([
            ["1号車", "品川", "大型"],
            ["=2", null, "大型"],
            ["v", "川崎", null]
        ])
    );
    let devices = json!([["13800000001", "=2"], ["356307042441013", "1号車"]]);
    assert_eq!(pick(&admin.items("/devices"), "identity vehicle"), devices);

    let template = rows_of(&admin.get("/imports/vehicles/template?language=ja"));
    assert_eq!(template[0]["識別番号"], "356307042441013");
    for wish in ["format=xlsx", "format=csv&language=ja", "language=zh"] {
        let template = admin.get(&format!("/imports/vehicles/template?{wish}"));
        assert_eq!(apply(&admin, "vehicles", template.bytes), [0, 0, 3]);
    }
    // An empty cell clears its field, and an absent column leaves it alone.
    assert_eq!(
        apply(&admin, "vehicles", "name,group\n１号車,\n"),
        [0, 1, 0]
    );
    assert_eq!(vehicles()[0], json!(["1号車", null, "大型"]));
}

#[test]
fn all_errors_are_told_and_then_nothing_is_stored() {
    let (rig, _server, admin) = start();
    rig.run("company set rival");
    rig.vehicle("rival", "rival");
    rig.run("device set teltonika 9 --company rival --vehicle rival");
    let file = "Name,Class,Protocol,IMEI\ngood,new,teltonika,1\nGood,,teltonika,1\n\n,,gps,2\n\
                a,,teltonika,3.56307E+14\nb,,teltonika,9\nc,,jt808,phone\nd,,,4\ne,,,,,x\n";
    let reply = send(&admin, "vehicles", file);
    assert!(!reply.text().contains("rival"));
    let expected = [
        (3, "Name", "Row 2 has"),
        (3, "IMEI", "Row 2 has"),
        (5, "Name", "empty"),
        (5, "Protocol", "“gps”"),
        (6, "IMEI", "rounded"),
        (7, "IMEI", "elsewhere"),
        (8, "IMEI", "phone number"),
        (9, "Protocol", "protocol"),
        (10, "", "more cells"),
    ];
    assert_errors(reply, &expected);
    assert_eq!(pick(&admin.items("/vehicles"), "name"), json!([["v"]]));
    assert_eq!(
        [admin.items("/classes"), admin.items("/devices")],
        [json!([]), json!([])]
    );

    assert_errors(
        send(&admin, "vehicles?language=ja", "\nx,y\n1,2"),
        &[(2, "", "見出し「車両」")],
    );
    let many = send(
        &admin,
        "vehicles?language=zh",
        format!("name\n{}", "a\n".repeat(2000)),
    )
    .ok();
    assert_eq!(many["errors"][999]["message"], "“a”：与第2行重复。");
    assert_eq!(
        (&many["errors"][1000]["row"], &many["errors"][1001]),
        (&json!(1003), &Value::Null)
    );
    send(&admin, "vehicles", b"PK\x03\x04").refused(400, "invalid");
}

#[test]
fn drivers_come_in_any_encoding_and_can_swap_badges() {
    let (_rig, _server, admin) = start();
    let drivers = || pick(&admin.items("/drivers"), "name badges");
    let (file, ..) =
        encoding_rs::SHIFT_JIS.encode("氏名,IDカード\r\n佐藤 一,a1、a2\r\n髙橋,b1\r\n");
    send(&admin, "drivers", &file).refused(400, "encoding");
    assert_eq!(
        apply(&admin, "drivers?encoding=shift_jis", &file),
        [2, 0, 0]
    );
    assert_eq!(
        apply(&admin, "drivers", "Driver,Badge\n佐藤　一,b1\n髙橋,a2\n"),
        [0, 2, 0]
    );
    assert_eq!(apply(&admin, "drivers", "Driver\n髙橋\n"), [0, 0, 1]);
    let taken = send(&admin, "drivers", "Driver,Badge\n王,B1\n髙橋,c\n李,c\n");
    assert_errors(taken, &[(2, "Badge", "badge B1"), (4, "Badge", "badge c")]);
    assert_eq!(drivers(), json!([["佐藤 一", ["b1"]], ["髙橋", ["a2"]]]));
    assert_eq!(
        apply(
            &admin,
            "drivers",
            admin.get("/imports/drivers/template").bytes
        ),
        [0, 0, 2]
    );
}

#[test]
fn shifts_go_by_the_companys_clock_and_may_pass_midnight() {
    let (rig, server, admin) = start();
    assert_eq!(apply(&admin, "drivers", "name\nd\ne\n"), [2, 0, 0]);
    let dispatcher = rig.log_in(&server, "c", "dispatcher");
    let shifts = || {
        pick(
            &admin.items("/shifts?from=2024-03-01&to=2024-03-31"),
            "driver start_time end_time",
        )
    };
    let template = admin
        .get("/imports/shifts/template?format=csv&language=zh")
        .text();
    let file = template
        + "v,d,2024/3/1,8:00,17:00\nv,e,2024年3月1日,22:00,6:00\nv,d,,2024-03-02 9:00 PM,29:30\nv,e,45355,9:00,\n";
    assert_eq!(apply(&dispatcher, "shifts", &file), [4, 0, 0]);
    assert_eq!(apply(&dispatcher, "shifts", &file), [0, 0, 4]);
    let mut expected = json!([
        ["d", "2024-02-29T23:00:00Z", "2024-03-01T08:00:00Z"],
        ["e", "2024-03-01T13:00:00Z", "2024-03-01T21:00:00Z"],
        ["d", "2024-03-02T12:00:00Z", "2024-03-02T20:30:00Z"],
        ["e", "2024-03-04T00:00:00Z", null],
    ]);
    assert_eq!(shifts(), expected);

    let file = "Name,Plate,Start\ne,v,01/03/2024 8:00\n";
    assert_errors(
        send(&dispatcher, "shifts", file),
        &[(2, "Start", "2024-03-01 or 2024-01-03")],
    );
    assert_eq!(apply(&dispatcher, "shifts?date_order=dmy", file), [0, 1, 0]);
    expected[0][0] = json!("e");
    assert_eq!(shifts(), expected);

    let file = "Vehicle,Driver,Start,End\nw,f,8:00,\nv,d,2024/3/5 9:00,2024/3/5 8:00\nv,d,2024/3/5 9:00,\nv,d,2024/3/6,noon\n";
    let expected = [
        (2, "Vehicle", "no vehicle"),
        (2, "Driver", "no driver"),
        (2, "Start", "date is missing"),
        (3, "End", "after its start"),
        (4, "Start", "Row 3 has"),
        (5, "Start", "time of day is missing"),
        (5, "End", "no date or time"),
    ];
    assert_errors(send(&dispatcher, "shifts", file), &expected);
}

#[test]
fn a_roster_loses_no_day_and_gains_none() {
    let (_rig, _server, admin) = start();
    assert_errors(
        send(&admin, "drivers", "name\nd\n合計\n※3月現在\n"),
        &[(3, "", "row of totals")],
    );
    apply(&admin, "drivers", "name\nd\n");
    let whole_days = "Vehicle,Driver,Start,End\nv,d,45352,45356\n";
    assert_errors(
        send(&admin, "shifts", whole_days),
        &[(2, "End", "time of day is missing")],
    );
    apply(
        &admin,
        "shifts",
        "Vehicle,Driver,Date,Start,End,End date\nv,d,2024/3/1,22:00,30:00,2024/3/2\n",
    );
    let shifts = admin.items("/shifts?from=2024-03-01&to=2024-03-31");
    assert_eq!(shifts[0]["end_time"], "2024-03-01T21:00:00Z");
}
