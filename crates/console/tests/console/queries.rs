//! Functions and state, on the routes that clients use.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rainband::console::model::Status;
use rainband::{Datum, Failure};
use serde_json::json;

use crate::rig::{Answer, Rig, numbers};

#[test]
fn a_function_answers_on_storms_routes_with_storms_codes() {
    let rig = Rig::of(|t| {
        let checked = t.function("echo").try_flat_map("check", |text, out| {
            out.emit(format!("<{text}>"));
            (text != "bad")
                .then_some(())
                .ok_or(Failure::reject("no good"))
        });
        checked.reply_with(|all| all.concat());
    });
    let answer = rig.post("/drpc/echo", "a b");
    assert!(answer.body == "<a b>" && answer.head.contains("content-type: text/plain"));
    assert_eq!(rig.get("/drpc/echo").body, "<>");
    assert_eq!(rig.get("/drpc/echo/a%2Fb+%E9%9B%A8").body, "<a/b+雨>");
    assert_eq!(
        rig.get("/drpc/echo/bad").json(),
        json!({ "error": "FAILED_REQUEST", "errorMessage": "`check`: no good" })
    );
    assert_eq!(rig.get("/drpc/echo/bad").status, 400);
    assert_eq!(rig.get("/drpc/other").refusal(), "404 NOT_FOUND");
    assert_eq!(rig.post("/drpc/echo", b"\xff").refusal(), "400 BAD_REQUEST");
    assert_eq!(
        rig.get("/drpc/echo?timeout=-1").refusal(),
        "400 BAD_REQUEST"
    );
    rig.post("/api/stop", "");
    assert_eq!(rig.get("/drpc/echo").refusal(), "503 SERVER_SHUTDOWN");
}

#[test]
fn calls_that_time_out_or_whose_clients_go_leave_the_queue_and_are_never_executed() {
    static EXECUTED: AtomicU64 = AtomicU64::new(0);
    let rig = Rig::of(|t| {
        t.function("f")
            .map("work", |_| EXECUTED.fetch_add(1, SeqCst))
            .reply()
    });
    rig.post("/api/deactivate", "");
    while rig.run.call("f", "", Duration::from_millis(20)).is_ok() {}
    let before = EXECUTED.load(SeqCst);
    let queued = |calls| {
        move |status: &Status| {
            status.components[0]
                .lag
                .as_ref()
                .is_some_and(|lag| lag.amount == calls)
        }
    };
    let waiting = Vec::from_iter((0..100).map(|_| rig.send("GET /drpc/f?timeout=600", &[], b"")));
    rig.wait_for(queued(100));
    let expiring = Vec::from_iter((0..100).map(|_| rig.send("GET /drpc/f?timeout=0.2", &[], b"")));
    assert!(
        expiring
            .into_iter()
            .all(|call| Answer::on(call).refusal() == "504 SERVER_TIMEOUT")
    );
    drop(waiting);
    rig.wait_for(queued(0));
    rig.post("/api/activate", "");
    assert_eq!(rig.get("/drpc/f").body, format!("[[{before}]]"));
}

#[test]
fn a_key_is_text_or_json_as_the_state_has_it() {
    let rig = Rig::of(|t| {
        let numbers = t.source("numbers", numbers(6));
        numbers
            .fields_with(|n| (n % 2, "x".to_owned()))
            .count("pairs");
        numbers.fields_with(|n| (n % 2).to_string()).count("texts");
        let either = |&n: &u64| {
            if n < 4 {
                Datum::Int(404)
            } else {
                Datum::from("a b")
            }
        };
        numbers.fields_with(either).count("any");
    });
    rig.wait_for(|status| {
        status.components[3]
            .figures
            .state
            .is_some_and(|state| state.keys == 2)
    });
    let read = |component, key| rig.get(&format!("/api/components/{component}/state?key={key}"));
    rig.wait_for(|_| read("any", "a+b").json()["value"] == 2);
    for (component, key, understood, value) in [
        ("pairs", "[1,%22x%22]", json!([1, "x"]), 3),
        ("texts", "1", json!("1"), 3),
        ("any", "404", json!(404), 4),
    ] {
        let found = read(component, key).json();
        assert_eq!(
            (&found["key"], &found["value"]),
            (&understood, &json!(value))
        );
        assert!(found["transaction"].as_u64() > Some(0));
    }
    assert_eq!(read("texts", "2").refusal(), "404 NO_VALUE");
    assert_eq!(read("pairs", "1").refusal(), "400 BAD_REQUEST");
    assert_eq!(read("numbers", "1").refusal(), "400 BAD_REQUEST");
    assert_eq!(read("other", "1").refusal(), "404 NOT_FOUND");
}
