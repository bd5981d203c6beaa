use fleet_protocols::Alarm;
use rainband_rig::wait_until;

use super::receivers::Receiver;
use super::*;

const ALLOW: &str = "--allow-webhook-network 127.0.0.1/32";

/// Returns its path and its secret.
fn subscribe(admin: &Client, receiver: &Receiver, kinds: &[&str]) -> (String, Value) {
    let mut made = admin
        .post("/webhooks", json!({"url": receiver.url(), "kinds": kinds}))
        .ok();
    (
        format!("/webhooks/{}", made["webhook"]["id"]),
        made["secret"].take(),
    )
}

fn first_webhook(admin: &Client) -> Value {
    admin.items("/webhooks")[0].take()
}

fn cause(admin: &Client) -> String {
    let webhook = first_webhook(admin);
    webhook["failure"]["cause"]
        .as_str()
        .unwrap_or_default()
        .into()
}

#[test]
fn each_change_from_now_on_arrives_signed_while_another_receiver_hangs() {
    let ((rig, server, admin), time) = (start(ALLOW), an_hour_ago());
    rig.import("earlier", &alarms(time, 1, Alarm::Crash));
    let [receiver, hanging, choosy, foreign] = [(); 4].map(|()| Receiver::new());
    let (_, secret) = subscribe(&admin, &receiver, &[]);
    subscribe(&admin, &hanging, &[]);
    subscribe(&admin, &choosy, &["alarm_theft"]);
    rig.run("company set other");
    subscribe(&rig.log_in(&server, "other", "admin"), &foreign, &[]);

    report_alarm(&server, time, "sos");
    let (_unanswered, call) = (hanging.call(), receiver.call());
    let body = call.verified(&secret);
    assert_eq!(body["type"], "violations.changed");
    assert_eq!(body["data"]["company_id"], admin.get("").ok()["id"]);
    assert_eq!(call.changes(), ["raised alarm_sos"]);
    let listed = admin.items("/violations?kind=alarm_sos");
    assert_eq!(body["data"]["events"][0]["violation"], listed[0]);
    call.answer(204);

    for (seconds, alarm, change) in [
        (1, "none", "ended alarm_sos"),
        (2, "theft", "raised alarm_theft"),
    ] {
        report_alarm(&server, time + seconds * SECOND, alarm);
        let call = receiver.call();
        assert_eq!(call.changes(), [change]);
        call.answer(200);
    }
    assert_eq!(choosy.call().changes(), ["raised alarm_theft"]);
    wait_until(|| first_webhook(&admin)["waiting"] == 0);
    assert!(first_webhook(&admin)["delivered_time"].is_string());
    assert_eq!(admin.items("/webhooks")[1]["waiting"], 3);
    assert!(foreign.is_unused());
}

#[test]
fn a_request_is_repeated_with_its_id_after_a_failure_and_a_kill() {
    let ((rig, server, admin), time, receiver) = (start(ALLOW), an_hour_ago(), Receiver::new());
    let (_, secret) = subscribe(&admin, &receiver, &[]);
    report_alarm(&server, time, "sos");
    let call = receiver.call();
    let id = call.headers["webhook-id"].clone();
    report_alarm(&server, time + SECOND, "none");
    wait_until(|| first_webhook(&admin)["waiting"] == 2);
    call.answer(503);

    let _unanswered = receiver.call();
    assert_eq!(cause(&admin), "the receiver answered with status 503");
    drop(server);
    let server = rig.serve_on(["127.0.0.1:0"; 3].map(|it| it.parse().unwrap()), ALLOW);
    for (change, is_repeat) in [("raised alarm_sos", true), ("ended alarm_sos", false)] {
        let call = receiver.call();
        call.verified(&secret);
        assert_eq!(call.changes(), [change]);
        assert_eq!(call.headers["webhook-id"] == id, is_repeat);
        call.answer(200);
    }
    report_alarm(&server, time + 2 * SECOND, "theft");
    assert_eq!(receiver.call().changes(), ["raised alarm_theft"]);
}

#[test]
fn a_flood_goes_in_order_in_batches() {
    let ((rig, _server, admin), receiver) = (start(ALLOW), Receiver::new());
    let (_, secret) = subscribe(&admin, &receiver, &[]);
    rig.import("v", &alarms(an_hour_ago(), 350, Alarm::Sos));
    let (total, mut batches) = (
        first_webhook(&admin)["waiting"].take(),
        Vec::<Vec<u64>>::new(),
    );
    assert!(total.as_u64().unwrap() >= 350, "{total}");
    while batches.concat().len() != total {
        let call = receiver.call();
        let body = call.verified(&secret);
        let events = body["data"]["events"].as_array().unwrap().iter();
        batches.push(
            events
                .map(|it| it["id"].as_str().unwrap().parse().unwrap())
                .collect(),
        );
        call.answer(200);
    }
    assert!(batches.concat().is_sorted_by(|a, b| a < b));
    assert_eq!(batches.iter().map(Vec::len).max(), Some(100));
}

#[test]
fn a_receiver_that_has_missed_changes_is_told_until_it_is_saved_again() {
    let ((rig, server, admin), time, receiver) = (start(ALLOW), an_hour_ago(), Receiver::new());
    let (path, _) = subscribe(&admin, &receiver, &[]);
    report_alarm(&server, time, "sos");
    let call = receiver.call();
    run_sql(&rig, "records", "DELETE FROM violation_changes");
    call.answer(500);
    report_alarm(&server, time + SECOND, "none");
    let call = receiver.call();
    assert_eq!(call.changes(), ["ended alarm_sos"]);
    call.answer(200);
    wait_until(|| first_webhook(&admin)["waiting"] == 0);
    assert_eq!(
        cause(&admin),
        "some changes could not be delivered within 7 days, and were left out"
    );
    assert_eq!(
        admin.put(&path, json!({"url": receiver.url()})).ok()["failure"],
        Value::Null
    );
}

#[test]
fn loopback_is_refused_without_the_option_even_if_it_was_once_allowed() {
    let ((rig, server, admin), receiver) = (start(ALLOW), Receiver::new());
    let (path, _) = subscribe(&admin, &receiver, &[]);
    server.stop();
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "operator");
    let port = receiver.address().port();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let input = json!({"url": format!("http://{host}:{port}/hook")});
        admin
            .post("/webhooks", input.clone())
            .refused(400, "invalid");
        admin.put(&path, input).refused(400, "invalid");
    }
    report_alarm(&server, an_hour_ago(), "sos");
    wait_until(|| cause(&admin).contains("--allow-webhook-network"));
    let trial = admin.post(&format!("{path}/test"), Value::Null).ok();
    assert_eq!(
        trial,
        json!({"is_delivered": false, "cause": cause(&admin)})
    );
    assert!(receiver.is_unused());
}

#[test]
fn webhooks_and_their_tests_are_limited() {
    let ((_rig, _server, admin), receiver) = (start(ALLOW), Receiver::new());
    admin
        .post(
            "/webhooks",
            json!({"url": receiver.url(), "kinds": ["visit"]}),
        )
        .refused(400, "invalid");
    let all = [(); 10].map(|()| subscribe(&admin, &receiver, &[]));
    admin
        .post("/webhooks", json!({"url": receiver.url()}))
        .refused(400, "invalid");
    assert!(!admin.get("/webhooks").text().contains("whsec_"));
    admin
        .delete(&all[0].0.replace("webhooks", "recipients"))
        .refused(404, "not_found");

    let test = |path: &str| admin.post(&format!("{path}/test"), Value::Null);
    for (path, secret) in all.iter().chain(&all) {
        std::thread::scope(|scope| {
            let trial = scope.spawn(|| test(path).ok());
            let call = receiver.call();
            assert_eq!(call.verified(secret)["type"], "webhook.test");
            call.answer(200);
            assert_eq!(
                trial.join().unwrap(),
                json!({"is_delivered": true, "cause": null})
            );
        });
    }
    test(&all[0].0).refused(429, "too_many_attempts");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_the_api_the_stream_and_the_alerts_come_back_with_postgres() {
    use_postgres();
    let ((rig, server, admin), time, receiver) = (start(ALLOW), an_hour_ago(), Receiver::new());
    subscribe(&admin, &receiver, &[]);
    let events = admin.events("/events").unwrap();
    let mut changes =
        (events.filter(|it| it.name == "violation")).map(|it| it.data["change"].clone());
    report_alarm(&server, time, "sos");
    let call = receiver.call();
    assert_eq!(changes.next().unwrap(), "raised");

    let id = call.headers["webhook-id"].clone();
    rig.postgres().shut_out();
    call.answer(200);
    admin.get("/vehicles").refused(503, "busy");
    // The gateway still knows the device.
    report_alarm(&server, time + SECOND, "none");
    rig.postgres().let_in();

    assert_eq!(pick(&admin.items("/vehicles"), "name"), json!([["v"]]));
    assert_eq!(changes.next().unwrap(), "ended");
    // A runner whose lease has lapsed meanwhile could not note the delivery.
    let mut call = receiver.call();
    if call.headers["webhook-id"] == id {
        call.answer(200);
        call = receiver.call();
    }
    assert_eq!(call.changes(), ["ended alarm_sos"]);
}
