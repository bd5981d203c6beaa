//! Master data, records, scores and warnings, through the API.

use fleet::time::now;
use rainband_rig::wait_until;

use crate::client::Client;
use crate::rig::*;

const MONDAY: &str = "from=2024-03-04&to=2024-03-04";

fn start() -> (Rig, Server, Client) {
    let rig = Rig::new();
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "admin");
    (rig, server, admin)
}

/// Gives a vehicle of this name a driver of this name, and returns the driver's id.
fn crew(rig: &Rig, admin: &Client, name: &str) -> Value {
    let driver = admin.post("/drivers", json!({"name": name})).ok()["id"].take();
    let shift = json!({"vehicle_id": rig.vehicle("c", name), "driver_id": driver, "start_time": "2024-01-01"});
    admin.post("/shifts", shift).ok();
    driver
}

fn all_pages(client: &Client, path: &str) -> Value {
    let (mut items, mut page) = (Vec::new(), client.get(&format!("{path}&limit=2")).ok());
    loop {
        items.extend(page["items"].as_array().unwrap().clone());
        match page["next"].as_str() {
            Some(next) => page = client.get(&format!("{path}&limit=2&after={next}")).ok(),
            None => return items.into(),
        }
    }
}

#[test]
fn things_are_added_renamed_and_removed_and_bad_ones_are_refused_with_their_cause() {
    let (rig, _server, admin) = start();
    let class = admin
        .post(
            "/classes",
            json!({"name": "tanker", "thresholds": {"speed_cap": 80}}),
        )
        .ok();
    let vehicle = admin
        .post(
            "/vehicles",
            json!({"name": " 品川 1 ", "group": "east", "class_id": class["id"]}),
        )
        .ok();
    let path = format!("/vehicles/{}", vehicle["id"]);
    let device = json!({"protocol": "jt808", "identity": "013800000001", "vehicle_id": vehicle["id"], "time_zone": "+05:30"});
    assert_eq!(
        pick(
            &json!([admin.post("/devices", device.clone()).ok()]),
            "identity time_zone"
        ),
        json!([["13800000001", "+05:30"]])
    );
    admin.post("/devices", device).refused(409, "device_taken");
    admin
        .put(&path, json!({"name": "v"}))
        .refused(409, "name_taken");
    admin
        .put(&path, json!({"name": "品川 2", "class_id": class["id"]}))
        .ok();
    assert_eq!(
        rig.show("vehicle list", "name class group"),
        json!([["v", null, null], ["品川 2", "tanker", null]])
    );
    admin
        .post("/drivers", json!({"name": "a", "badges": ["K1"]}))
        .ok();
    admin
        .post("/drivers", json!({"name": "b", "badges": ["ｋ１"]}))
        .refused(409, "badge_taken");

    for (path, body, cause) in [
        ("/vehicles", json!({"name": "two\nlines"}), "on one line"),
        ("/vehicles", json!({"group": "x"}), "missing field `name`"),
        (
            "/vehicles",
            json!({"name": "x", "thresholds": {"speed_limit": -1}}),
            "speed_limit",
        ),
        (
            "/vehicles",
            json!({"name": "x", "thresholds": {"speedlimit": 1}}),
            "unknown field",
        ),
        (
            "/vehicles?from=2999-01-01",
            json!({"name": "x"}),
            "cannot lie ahead",
        ),
        (
            "/zones",
            json!({"name": "x", "is_danger": true, "shape": {"polygon": [[139, 35], [139, 36], [138, 35]]}}),
            "not a latitude",
        ),
    ] {
        let reply = admin.post(path, body);
        reply.refused(400, "invalid");
        assert!(reply.text().contains(cause), "{}", reply.text());
    }
    admin.get("/vehicles?after=zz").refused(400, "invalid");
    admin
        .get("/summaries?by=driver&from=2024-01-01&to=2026-01-01")
        .refused(400, "invalid");
    admin
        .get(&format!("/vehicles/{}", class["id"]))
        .refused(404, "not_found");
    admin.get("/nothing").refused(404, "not_found");
    admin
        .post("/vehicles", json!({"name": "x".repeat(1 << 20)}))
        .refused(413, "too_large");

    admin.delete(&path).ok();
    admin.get(&path).refused(404, "not_found");
    assert_eq!(
        (
            pick(&admin.items("/live"), "vehicle status"),
            admin.items("/devices")
        ),
        (json!([["v", "unheard"]]), json!([]))
    );
}

#[test]
fn a_device_is_one_companys_until_that_lets_it_go() {
    let (rig, server, admin) = start();
    let fit = |vehicle| json!({"protocol": "osmand", "identity": "phone", "vehicle_id": vehicle});
    let (ours, theirs) = (fit(rig.vehicle("c", "v")), fit(rig.vehicle("other", "v")));
    let (other, device) = (
        rig.log_in(&server, "other", "admin"),
        admin.post("/devices", ours).ok(),
    );
    other
        .post("/devices", theirs.clone())
        .refused(409, "device_taken");
    admin.delete(&format!("/devices/{}", device["id"])).ok();
    other.post("/devices", theirs).ok();
    admin
        .get(&format!("/devices/{}", device["id"]))
        .refused(404, "not_found");
    server.report("phone", now() - HOUR, "lat=1&lon=1");
    server.report("phone", now(), "lat=1&lon=2");
    wait_until(|| other.items("/live")[0]["lon"] == 2.0);
    assert_eq!(admin.items("/live")[0]["status"], "unheard");
    let fault = other.items("/devices")[0]["fault"]["cause"].to_string();
    assert!(fault.contains("another company's"), "{fault}");
}

#[test]
fn a_score_explains_each_lost_point_and_follows_a_change_to_the_past() {
    let (rig, _server, admin) = start();
    let [fast, calm, _] = ["fast", "calm", "brief"].map(|name| crew(&rig, &admin, name));
    let from_eight = || Drive::from(monday("08:00"), 10 * SECOND);
    rig.import(
        "fast",
        &from_eight()
            .go(47 * MINUTE, 95.0)
            .go(3 * MINUTE, 110.0)
            .go(50 * MINUTE + 10 * SECOND, 95.0)
            .take(),
    );
    rig.import("calm", &from_eight().go(HOUR + 10 * SECOND, 60.0).take());
    rig.import("brief", &from_eight().go(10 * MINUTE, 60.0).take());
    let ranking = || {
        pick(
            &admin.items(&format!("/summaries?by=driver&{MONDAY}")),
            "name rank days",
        )
    };
    assert_eq!(
        ranking(),
        json!([["brief", null, 1], ["calm", 1, 1], ["fast", 2, 1]])
    );

    // 3 minutes of 100, at 2 points for each percent.
    let score = admin.get(&format!("/drivers/{fast}/summary?{MONDAY}")).ok()["score"].take();
    assert_eq!(score["points"], 94.0);
    assert_eq!(
        pick(&score["deductions"], "factor amount rate points")[0],
        json!(["speeding", 180.0, 3.0, 6.0])
    );
    let trend = admin.items(&format!(
        "/drivers/{fast}/trend?by=week&from=2024-02-01&to=2024-03-31"
    ));
    assert_eq!(pick(&trend, "date score"), json!([["2024-03-04", score]]));

    let day = format!("/vehicles/{}/days/2024-03-04", rig.vehicle("c", "calm"));
    let track = admin.get(&format!("{day}/track")).ok();
    assert_eq!(
        (&track["time"][360], &track["distance_km"][360]),
        (&json!(monday("09:00")), &json!(60.0))
    );
    assert_eq!(
        pick(
            &admin.get(&day).ok()["sheets"],
            "driver_id distance_km driving_s"
        ),
        json!([[calm, 60.0, 3600.0]])
    );

    let settings = json!({"name": "c", "time_zone": "UTC", "day_start": "00:00", "thresholds": {"speed_limit": 120}});
    admin.put("?from=2024-03-01", settings).ok();
    wait_until(|| ranking()[2] == json!(["fast", 1, 1]));
    assert_eq!(admin.items("/violations"), json!([]));
    assert_eq!(
        pick(
            &admin.items("/violations?withdrawn=true"),
            "kind is_withdrawn"
        ),
        json!([["speeding", true]])
    );
}

#[test]
fn time_left_counts_the_present_pause() {
    let (rig, _server, admin) = start();
    rig.run("company set c --driving-rules japan --from always");
    for (name, hours, pause) in [("over", 5, 20), ("paused", 3, 20), ("rested", 3, 40)] {
        crew(&rig, &admin, name);
        let start = now() / MINUTE * MINUTE - hours * HOUR - pause * MINUTE;
        rig.import(
            name,
            &Drive::from(start, MINUTE)
                .go(hours * HOUR, 60.0)
                .park(5 * MINUTE)
                .take(),
        );
    }
    assert_eq!(
        pick(
            &admin.items("/time-left"),
            "driver is_driving until_break_s today_s"
        ),
        json!([
            ["over", false, -3600, 4 * 3600],
            ["paused", false, 3600, 6 * 3600],
            ["rested", false, 4 * 3600, 6 * 3600]
        ])
    );
    let days = format!(
        "from={}&to={}",
        &text(now() - DAY)[..10],
        &text(now())[..10]
    );
    let summaries = admin.items(&format!("/summaries?by=driver&{days}"));
    assert_eq!(
        pick(&summaries, "name driving_time"),
        json!([["over", 1], ["paused", 0], ["rested", 0]])
    );
}

#[test]
fn pages_add_up_to_the_whole_list() {
    let (rig, _server, admin) = start();
    for name in ["a", "b", "c"] {
        crew(&rig, &admin, name);
        let mut drive = Drive::from(monday("23:00"), MINUTE);
        rig.import(
            name,
            &drive
                .go(30 * MINUTE, 110.0)
                .go(HOUR, 90.0)
                .go(30 * MINUTE, 110.0)
                .take(),
        );
    }
    let days = "from=2024-03-04&to=2024-03-05";
    for (list, length) in [
        ("violations?", 6),
        ("work-sheets?", 6),
        ("shifts?", 3),
        ("summaries?by=vehicle&", 3),
        ("live?", 4),
        ("audit?", 8),
    ] {
        let path = format!("/{list}{days}");
        let whole = admin.items(&path);
        assert_eq!(
            (whole.as_array().unwrap().len(), &all_pages(&admin, &path)),
            (length, &whole),
            "{list}"
        );
    }
    let one = format!(
        "/violations?{MONDAY}&kind=speeding&vehicle_id={}",
        rig.vehicle("c", "b")
    );
    assert_eq!(
        pick(&admin.items(&one), "vehicle start_time"),
        json!([["b", "2024-03-04T23:00:00Z"]])
    );
}

#[test]
fn a_warning_is_pushed_and_stays_acknowledged_when_late_fixes_move_its_start() {
    let (rig, server, admin) = start();
    rig.run("zone set quay --company c --circle 1,10 --radius 5000 --danger --from always");
    admin
        .post(
            "/devices",
            json!({"protocol": "osmand", "identity": "phone", "vehicle_id": rig.vehicle("c", "v")}),
        )
        .ok();
    let mut events = admin.events("/events").unwrap();
    let first = events.next().unwrap();
    assert_eq!(
        (first.name.as_str(), &first.data),
        ("positions", &json!([]))
    );

    let start = now() - MINUTE;
    server.report("phone", start, "lat=1&lon=10&speed=20");
    server.report("phone", start + 10 * SECOND, "lat=1&lon=10.001&speed=20");
    assert_eq!(
        pick(&events.next().unwrap().data, "lat status"),
        json!([[1.0, "driving"]])
    );
    let raised = events.find(|it| it.name == "violation").unwrap().data;
    assert_eq!(
        (&raised["change"], &raised["violation"]["zone"]),
        (&json!("raised"), &json!("quay"))
    );
    assert_eq!(
        pick(&admin.items("/warnings"), "id"),
        json!([[raised["violation"]["id"]]])
    );
    admin
        .post(
            "/acknowledgements",
            json!({"violation_ids": [raised["violation"]["id"]], "note": "called"}),
        )
        .ok();
    let acknowledged = events.find(|it| it.name == "acknowledged").unwrap();
    assert_eq!(acknowledged.data["acknowledgement"]["note"], "called");

    drop(events);
    server.report("phone", start - 10 * SECOND, "lat=1&lon=9.999&speed=20");
    wait_until(|| admin.items("/violations")[0]["start_time"] == text(start - 10 * SECOND));
    assert_eq!(admin.items("/warnings"), json!([]));
    // A client that was away is told what it has missed.
    let resumed = admin
        .with_header("last-event-id", &acknowledged.id)
        .events("/events")
        .unwrap();
    let mut missed = Vec::from_iter(
        resumed
            .filter(|it| it.name == "violation")
            .take(2)
            .map(|it| it.data["change"].to_string()),
    );
    missed.sort();
    assert_eq!(missed, [r#""raised""#, r#""withdrawn""#]);
}

#[test]
fn a_long_violation_is_a_warning_until_a_day_after_its_end() {
    let (rig, _server, admin) = start();
    rig.run("zone set quay --company c --circle 0,10 --radius 5000 --danger --from always");
    for (name, hours_ago, hours) in [("over", 60, 30), ("long", 50, 40), ("brief", 3, 1)] {
        let mut stay = Drive::from(now() - hours_ago * HOUR, 5 * MINUTE);
        rig.import(name, &stay.park(hours * HOUR).take());
    }
    assert_eq!(
        pick(&all_pages(&admin, "/warnings?"), "vehicle"),
        json!([["brief"], ["long"]])
    );
}

#[test]
fn past_days_keep_their_calendar_and_a_removed_thing_can_come_back_for_all_time() {
    let (rig, _server, admin) = start();
    rig.run("company set c --day-start 06:00 --from 2024-06-01");
    let start_of = |date| {
        admin
            .get(&format!("/vehicles/{}/days/{date}", rig.vehicle("c", "v")))
            .ok()["start_time"]
            .take()
    };
    assert_eq!(
        ["2024-03-04", "2024-07-04"].map(start_of),
        ["2024-03-04T00:00:00Z", "2024-07-04T06:00:00Z"]
    );
    // Only what is new reaches back.
    let settings = json!({"name": "c", "time_zone": "UTC", "day_start": "06:00", "thresholds": {"speed_limit": 50}});
    admin.put("?from=always", settings).ok();
    assert_eq!(start_of("2024-03-04"), "2024-03-04T00:00:00Z");
    admin
        .get("/shifts?from=-009999-01-01&to=-009999-01-02")
        .refused(400, "invalid");

    let first = admin.post("/drivers", json!({"name": "d"})).ok();
    admin.delete(&format!("/drivers/{}", first["id"])).ok();
    let again = admin
        .post(
            "/drivers?from=always",
            json!({"name": "d", "badges": ["k"]}),
        )
        .ok();
    assert_eq!(
        pick(&json!([again]), "id badges"),
        json!([[first["id"], ["k"]]])
    );
}
