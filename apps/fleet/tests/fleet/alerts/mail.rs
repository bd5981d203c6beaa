use fleet_protocols::Alarm;
use mail_parser::Message;
use rainband_rig::wait_until;

use super::receivers::Receiver;
use super::*;

const SITE: &str = "http://fleet.example.com";

fn start_with(smtp: &Receiver) -> (Rig, Server, Client) {
    start(&format!(
        "--smtp smtp://{} --mail-from fleet@example.com --public-url {SITE}",
        smtp.address()
    ))
}

fn subscribe(admin: &Client, language: &str) -> String {
    let made = admin.post(
        "/recipients",
        json!({"email": "safety@example.com", "language": language}),
    );
    format!("/recipients/{}", made.ok()["id"])
}

fn text_of(mail: &Message<'_>) -> String {
    mail.body_text(0).unwrap().replace("\r\n", "\n")
}

fn count(rig: &Rig, query: &str) -> i64 {
    rig.database("office").value(query, ()).unwrap().unwrap()
}

/// Ends the minute that follows a mail, once so many violations are noted as mailed.
fn end_pause(rig: &Rig, mailed: i64) {
    wait_until(|| count(rig, "SELECT count(*) FROM mailed") == mailed);
    assert_eq!(
        count(rig, "SELECT due_time - delivered_time FROM subscribers"),
        MINUTE
    );
    run_sql(rig, "office", "UPDATE subscribers SET due_time = 0");
}

#[test]
fn a_warning_is_in_the_recipients_language_and_names_stay_text() {
    let smtp = Receiver::new();
    let (rig, server, admin) = start_with(&smtp);
    let (company, vehicle) = ("山田運輸 =?utf-8?q?x?=", rig.vehicle("c", "v"));
    let name = "品川 100 あ <b>\u{2028}Bcc: b@example.com";
    admin
        .put(
            "",
            json!({"name": company, "time_zone": "Asia/Tokyo", "day_start": "00:00"}),
        )
        .ok();
    admin
        .put(&format!("/vehicles/{vehicle}"), json!({"name": name}))
        .ok();
    subscribe(&admin, "ja");
    let time = an_hour_ago();
    report_alarm(&server, time, "sos");

    smtp.refuse_mail();
    wait_until(|| {
        admin.items("/recipients")[0]["failure"]
            .to_string()
            .contains("too busy")
    });
    let (to, mail) = smtp.mail();
    let name = name.replace('\u{2028}', " ");
    assert_eq!(to, ["safety@example.com"]);
    assert!(mail.bcc().is_none());
    assert_eq!(
        mail.subject().unwrap(),
        format!("[山田運輸 = ?utf-8?q?x?=] 緊急通報: {name}")
    );
    let in_tokyo = text(time + 9 * HOUR);
    let (date, clock) = (&in_tokyo[..10], &in_tokyo[11..19]);
    let link = format!(
        "{SITE}/#/c/{}/vehicles/{vehicle}/{date}",
        admin.get("").ok()["id"]
    );
    let expected =
        format!("{date} {clock}  緊急通報\n車両: {name}\n{link}\n\nタイムゾーン: Asia/Tokyo\n");
    assert!(text_of(&mail).starts_with(&expected), "{}", text_of(&mail));
    wait_until(|| admin.items("/recipients")[0]["failure"].is_null());
}

#[test]
fn further_warnings_wait_for_a_digest_that_lists_the_gravest() {
    let (smtp, time) = (Receiver::new(), an_hour_ago());
    let (rig, _server, admin) = start_with(&smtp);
    subscribe(&admin, "en");
    rig.import("old", &alarms(time - DAY, 1, Alarm::Crash));
    rig.import("v", &alarms(time, 1, Alarm::Fuel));
    assert_eq!(smtp.mail().1.subject(), Some("[c] Fuel alarm: v"));

    rig.import("v", &alarms(time + MINUTE, 60, Alarm::Towing));
    rig.import("w", &alarms(time + 10 * MINUTE, 1, Alarm::Sos));
    end_pause(&rig, 1);
    let (_, digest) = smtp.mail();
    assert_eq!(digest.subject(), Some("[c] SOS alarm: w, and 60 more"));
    let text = text_of(&digest);
    assert_eq!(text.matches("Vehicle: ").count(), 50);
    assert!(
        text.contains("Not listed here:\nTowing alarm: 11\n"),
        "{text}"
    );
}

#[test]
fn a_violation_that_a_backlog_lengthens_is_mailed_once() {
    let (smtp, time) = (Receiver::new(), an_hour_ago());
    let (rig, _server, admin) = start_with(&smtp);
    subscribe(&admin, "en");
    let mut drive = Drive::from(time, SECOND);
    let fixes = drive.go(4 * MINUTE, 120.0).take();
    let send_newest_first = |vehicle, from: usize| {
        for part in fixes[..from].rchunks(61) {
            rig.import(vehicle, part);
        }
        rig.settle(vehicle);
    };
    rig.import("v", &fixes[180..]);
    let (_, first) = smtp.mail();
    assert!(text_of(&first).contains("Speeding\nVehicle: v\nPeak: 120 km/h\nLimit: 100 km/h\n"));

    // All of this falls into one pause, so only the last of w's is mailed.
    send_newest_first("v", 180);
    send_newest_first("w", fixes.len());
    let all = admin.items("/violations?withdrawn=true");
    let withdrawn = pick(&all, "vehicle is_withdrawn");
    for vehicle in ["v", "w"] {
        assert!(
            withdrawn
                .as_array()
                .unwrap()
                .contains(&json!([vehicle, true])),
            "{withdrawn}"
        );
    }
    end_pause(&rig, 1);
    assert_eq!(smtp.mail().1.subject(), Some("[c] Speeding: w"));
}

#[test]
fn a_recipient_is_checked_and_can_be_tested() {
    let smtp = Receiver::new();
    let (rig, server, admin) = start_with(&smtp);
    let test = format!("{}/test", subscribe(&admin, "zh"));
    let add = |email| admin.post("/recipients", json!({"email": email, "language": "en"}));
    add("Safety@example.com").refused(409, "email_taken");
    add("a@example.com\r\nBcc: b@example.com").refused(400, "invalid");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(smtp.mail().1.subject(), Some("[c] 测试邮件")));
        assert_eq!(admin.post(&test, Value::Null).ok()["is_delivered"], true);
    });

    server.stop();
    let server = rig.serve_web("");
    let trial = rig
        .log_in(&server, "c", "operator")
        .post(&test, Value::Null)
        .ok();
    assert_eq!(
        trial["cause"],
        "the operator has not set up mail, with --smtp"
    );
}

#[test]
fn mailed_links_invite_a_user_and_reset_a_password() {
    let (smtp, email) = (Receiver::new(), "dispatch@example.com");
    let (_rig, server, admin) = start_with(&smtp);
    let use_mailed_link = |password: &str| {
        let (to, mail) = smtp.mail();
        assert_eq!(to, [email]);
        assert_eq!(mail.subject(), Some("Fleet のパスワード設定"));
        let (text, start) = (text_of(&mail), format!("{SITE}/#/password/"));
        let token = text
            .lines()
            .find_map(|line| line.strip_prefix(&start))
            .unwrap();
        let input = json!({"token": token, "password": password});
        assert_eq!(
            server.guest().post("/api/password", input.clone()).ok()["user"]["email"],
            email
        );
        server
            .guest()
            .post("/api/password", input)
            .refused(400, "bad_link");
    };
    let user = json!({"email": email, "name": "dispatch", "role": "dispatcher", "language": "ja"});
    assert_eq!(admin.post("/users", user).ok()["link"]["is_mailed"], true);
    use_mailed_link("the first password");

    for email in ["nobody@example.com", email] {
        server
            .guest()
            .post("/api/password-resets", json!({"email": email}))
            .ok();
    }
    use_mailed_link("the second password");
    let log_in = |password| {
        server.guest().post(
            "/api/session",
            json!({"email": email, "password": password}),
        )
    };
    log_in("the first password").refused(401, "wrong_password");
    log_in("the second password").ok();
}
